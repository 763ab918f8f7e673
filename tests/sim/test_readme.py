"""The README's figures are those of the docs' tables."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
quoted = runpy.run_path(str(ROOT / "docs/quote_figures.py"))["quoted"]


def test_no_figure_is_out_of_date():
    assert quoted(ROOT / "README.md") == (ROOT / "README.md").read_text("utf-8"), "run 'make figures'"


def test_a_figure_follows_its_cell_and_a_lost_row_is_named(tmp_path):
    table = "<!-- table: t -->\n| | A | B |\n|---|---|---|\n| one | 1 | 2.5% (1 of 40) |\n<!-- end -->"
    (tmp_path / "page.md").write_text(table)
    (readme := tmp_path / "README.md").write_text('[9][x] and [a](b)\n\n[x]: page.md#t "t | one | B"\n')
    assert quoted(readme).startswith("[2.5%][x] and [a](b)")
    (tmp_path / "page.md").write_text(table.replace("one", "two"))
    with pytest.raises(LookupError, match="the row 'one'"):
        quoted(readme)
