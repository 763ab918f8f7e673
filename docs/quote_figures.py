"""python docs/quote_figures.py README.md: copies each figure that the README quotes from its table.

A figure is a link such as `[16][png]`. Its definition names the page, and in its title the table, the row
and the column: `[png]: docs/performance.md#replay "replay | PNG | fps"`. A cell's part in brackets is left.
"""

import re
import sys
from pathlib import Path

_DEFINITION = re.compile(r'^\[([\w-]+)\]: ([^#\s]+)\S* "(.*) \| (.*) \| (.*)"$', re.MULTILINE)


def cell(page: Path, table: str, row: str, column: str) -> str:
    block = re.search(f"<!-- table: {table} -->\n(.*?)\n<!-- end -->", page.read_text("utf-8"), re.DOTALL)
    lines = block[1].splitlines() if block else []
    rows = [[text.strip() for text in line.strip("|").split("|")] for line in lines]
    for cells in rows:
        if cells[0] == row and column in rows[0]:
            return cells[rows[0].index(column)].partition(" (")[0]
    raise LookupError(f"{page} has no table {table!r} with the row {row!r} and the column {column!r}")


def quoted(readme: Path) -> str:
    text = readme.read_text("utf-8")
    for label, page, *place in _DEFINITION.findall(text):
        text = re.sub(rf"\[[^][]*\]\[{label}\]", f"[{cell(readme.parent / page, *place)}][{label}]", text)
    return text


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(quoted(path), "utf-8")
