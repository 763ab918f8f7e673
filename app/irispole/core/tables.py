"""Tables as people type them and spreadsheets save them."""

from __future__ import annotations

import csv
import functools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from irispole.core.errors import UsageError
from irispole.core.text import read_text

MOST_TABLE_BYTES = 2**26
_DELIMITERS = ",;\t"
_PLAIN_NUMBER = re.compile(r"([0-9]+)(?:[.,]0+)?")
_GROUPED_NUMBER = re.compile(r"[1-9][0-9]{0,2}([ ,.'])[0-9]{3}(?:\1[0-9]{3})*")
_SCIENTIFIC_NUMBER = re.compile(r"[0-9](?:\.[0-9]+)?e\+?[0-9]{1,2}", re.IGNORECASE)
_ROUNDED_NUMBER = re.compile(r"[0-9](?:[.,][0-9]+)?E\+[0-9]+")
_FORMULA_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_MOST_NUMBER_CHARACTERS = 100


class Row(dict[str, str]):
    """Cells by lower-case column name."""

    def __init__(self, cells: Iterable[tuple[str, str]], table: Path, line: int) -> None:
        super().__init__(cells)
        self.line = line
        self.where = f"{table}, line {line}"


def read_table(path: Path, required: Sequence[str], ids: str | None = None) -> list[Row]:
    """The header is the first line that has the required columns. Empty rows are left out.

    `ids` names a column that tells people apart, which a spreadsheet may have taken for numbers.
    """
    if path.is_file() and path.stat().st_size > MOST_TABLE_BYTES:
        raise UsageError(f"{path} is over {MOST_TABLE_BYTES >> 20} MiB, too large for a table")
    lines = [f"{line}\n" for line in _canonical(read_text(path)).split("\n")]
    header_line, delimiter, columns = _header(path, lines, required)
    rows = []
    for line, cells in _split_rows(path, lines, header_line, delimiter):
        if any(cells[len(columns) :]):
            raise UsageError(
                f"{path}, line {line}: there are more cells than columns; "
                f"put quotes round a cell that holds {delimiter!r}"
            )
        cells += [""] * (len(columns) - len(cells))
        named = [(column, cell) for column, cell in zip(columns, cells, strict=False) if column]
        if any(cell for _, cell in named):
            rows.append(Row(named, path, line))
    if ids:
        _restore_ids([row for row in rows if row.get(ids)], ids)
    return rows


def _restore_ids(rows: Sequence[Row], column: str) -> None:
    """If all are numbers, 1,234 and 1234.0 were typed as 1234. What has lost digits could be anyone."""
    for row in rows:
        cell = row[column]
        if _FORMULA_ERROR.fullmatch(cell) or (_ROUNDED_NUMBER.fullmatch(cell) and whole_number(cell) is None):
            raise UsageError(
                f"{row.where}: a spreadsheet has turned its {column} into {cell}; "
                "format that column as text, and fill it in again"
            )
    if all(whole_number(row[column]) is not None for row in rows):
        for row in rows:
            digits = unicodedata.normalize("NFKC", row[column])  # with their leading zeros
            row[column] = digits if digits.isdigit() else str(whole_number(digits))


def _header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """Its line number, the table's delimiter and the columns' names."""
    for number, line in enumerate(lines, 1):
        if not all(column in line.lower() for column in required):
            continue
        for delimiter in _DELIMITERS:
            _, cells = next(_split_rows(path, [line], 0, delimiter, strict=False))
            columns = [cell.lower() for cell in cells]
            # In a table of one column, commas and semicolons are text.
            if set(required) <= set(columns) and (len(columns) > 1 or delimiter == "\t"):
                if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
                    raise UsageError(f"{path}, line {number}: the column {twice[0]!r} is there twice")
                return number, delimiter, columns
    raise UsageError(f"{path}: no header line with the columns {', '.join(required)}")


def _split_rows(
    path: Path, lines: list[str], skip: int, delimiter: str, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on. Unless strict, a stray quote swallows the rows after it."""
    reader = csv.reader(lines[skip:], delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = skip + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}: {error}; check its quotes") from None


def path_in(table: Path, cell: str) -> Path:
    """A path relative to the table, with either kind of slash."""
    return functools.reduce(_entry_like, Path(cell.replace("\\", "/")).parts, table.parent)


def _entry_like(folder: Path, name: str) -> Path:
    """Cells are canonical, but a file's own name may not be."""
    if (name.isascii() and " " not in name) or os.path.lexists(folder / name):
        return folder / name
    alike = (entry for entry in folder.glob("*") if _canonical(entry.name) == name)
    return next(alike, folder / name)


def _canonical(text: str) -> str:
    """One name must be one string, whether it was typed on a Mac or pasted from a web page."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def whole_number(cell: str) -> int | None:
    """Reads 007, 7.0, 12,345 and 1.2345e4. None for other text, and wherever the value is in doubt.

    1.000 may be one or a thousand, and a spreadsheet has rounded the last digits of 1.23457E+10 away.
    """
    text = unicodedata.normalize("NFKC", cell)
    if len(text) > _MOST_NUMBER_CHARACTERS:
        return None
    readings = set()
    if plain := _PLAIN_NUMBER.fullmatch(text):
        readings.add(int(plain[1]))
    if grouped := _GROUPED_NUMBER.fullmatch(text):
        readings.add(int(text.replace(grouped[1], "")))
    if _SCIENTIFIC_NUMBER.fullmatch(text):
        value = Decimal(text)
        has_every_digit = len(value.as_tuple().digits) > value.adjusted()
        if has_every_digit and value == int(value):
            readings.add(int(value))
    return readings.pop() if len(readings) == 1 else None
