"""Rows as an SVG dot plot. The scale is logarithmic, since the delays run from milliseconds to seconds."""

from html import escape
from math import ceil, floor, log10
from statistics import median

from bench.rows import number

_WIDTH, _LEFT, _RIGHT, _TOP, _LINE = 900, 250, 190, 64, 17
_OURS, _THEIRS, _INK, _RULE = "#0b62c4", "#a8480b", "#24292f", "#d8dee4"


def chart(sections):
    """`sections` maps a title to rows that have both sides."""
    values = [max(value, 1) for rows in sections.values() for row in rows for value in (*row.ours, *row.theirs)]
    low = floor(log10(min(values)))
    high = max(low + 1, ceil(log10(max(values))))

    def x(value):
        return round(_LEFT + (log10(max(value, 1)) - low) / (high - low) * (_WIDTH - _LEFT - _RIGHT), 1)

    def mark(y, name, samples, colour):
        least, middle, most = min(samples), median(samples), max(samples)
        return (
            f'<path d="M{x(least)} {y}H{x(most)}" stroke="{colour}" stroke-width="2"/>'
            f'<circle cx="{x(middle)}" cy="{y}" r="4.5" fill="{colour}"/>'
            + _text(x(most) + 10, y + 4, f"{name}: {number(middle)} ms", f'fill="{colour}"')
        )

    y, marks = _TOP, []
    for title, rows in sections.items():
        marks.append(f'<rect y="{y}" width="{_WIDTH}" height="24" fill="#f3f5f8"/>')
        marks.append(_text(16, y + 16, title, 'font-weight="bold"'))
        y += 40
        for row in rows:
            marks.append(_text(16, y + 4 + _LINE // 2, row.measure))
            marks += [mark(y, "tabwire", row.ours, _OURS), mark(y + _LINE, row.against, row.theirs, _THEIRS)]
            y += 2 * _LINE + 10
    grid = [
        f'<path d="M{x(tick)} {_TOP}V{y}" stroke="{_RULE}"/>'
        + _text(x(tick), _TOP - 8, f"{tick:,} ms", 'text-anchor="middle"')
        for tick in (10**power for power in range(low, high + 1))
    ]
    heading = "Added delay on local stand-ins: median and range, on a logarithmic scale. Further left is faster."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y}" font-family="sans-serif" '
            f'font-size="13" fill="{_INK}">',
            f'<rect width="{_WIDTH}" height="{y}" fill="white"/>',
            _text(16, 26, heading, 'font-size="15"'),
            *grid,
            *marks,
            "</svg>\n",
        ]
    )


def _text(x, y, words, attributes=""):
    return f'<text x="{x:g}" y="{y}" {attributes}>{escape(words)}</text>'
