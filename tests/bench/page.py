"""Puts the figures into `docs/performance.md`, between its markers, and draws its chart."""

from bench import groups
from bench.chart import chart
from bench.rows import Row
from bench.tables import table
from harness import ROOT

PAGE = ROOT / "docs" / "performance.md"
BEGIN, END = "<!-- figures: begin -->", "<!-- figures: end -->"
_CHARTED = ("subprocess", "connection")


def write(runs, page=PAGE):
    """`runs` are saved results, which between them hold every headline group."""
    if any(run["rounds"] for run in runs):
        raise ValueError("a run with --quick or --rounds is for tuning. Repeat it without.")
    measured = {name: [Row(**row) for row in rows] for run in runs for name, rows in run["groups"].items()}
    if missing := [name for name in groups.HEADLINES if name not in measured]:
        raise ValueError(f"no run holds {', '.join(missing)}. Run those, and add that file.")
    before, begin, rest = page.read_text("utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise ValueError(f"{page} lacks {BEGIN} or {END}. Put them back.")

    titles = {name: groups.load(name).__doc__ for name in groups.HEADLINES}
    verdicts = [row.met for name in titles for row in measured[name] if row.met is not None]
    image = page.with_suffix(".svg")
    parts = [
        "\n".join(
            f"- {key}: {'; '.join(dict.fromkeys(run['about'][key] for run in runs))}" for key in runs[0]["about"]
        ),
        f"{sum(verdicts)} of {len(verdicts)} targets are met.",
        f"![Added delay of tabwire beside its peers, as in the first two tables]({image.name})",
        *(f"### {title} (`{name}`)\n\n{table(measured[name])}" for name, title in titles.items()),
    ]
    image.write_text(chart({titles[name]: [row for row in measured[name] if row.theirs] for name in _CHARTED}), "utf-8")
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]), "utf-8")
