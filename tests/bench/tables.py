"""Rows as a Markdown table, which is also what the terminal shows."""


def table(rows):
    cells = [row.cells() for row in rows]
    columns = [name for name in cells[0] if any(line[name] for line in cells)]
    widths = [max(len(name), *(len(line[name]) for line in cells)) for name in columns]
    lines = [columns, ["-" * width for width in widths], *([line[name] for name in columns] for line in cells)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths, strict=False))} |" for line in lines)
