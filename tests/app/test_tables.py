import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irispole.core.errors import UsageError
from irispole.core.tables import path_in, read_table, whole_number

TABLE = 'person,image,name\n7,a.png,"Zoë Müller, Jr"\n8,b.png,\n'
ROWS = [
    {"person": "7", "image": "a.png", "name": "Zoë Müller, Jr"},
    {"person": "8", "image": "b.png", "name": ""},
]


def read(folder, text, required=("person", "image")):
    (folder / "t.csv").write_bytes(text.encode())
    return read_table(folder / "t.csv", required)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        'sep=;\nEach "person and image\n\nImage ;PERSON;Name;\na.png;7;Zoë Müller, Jr;\n;;;\n \nb.png;8',
        unicodedata.normalize("NFD", TABLE).replace(" M", "\N{NO-BREAK SPACE}M"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace('"', ""), "line 2: there are more cells than columns"),
        (TABLE.replace('Jr"', "Jr"), "line 2: .*check its quotes"),
        (TABLE.replace("name", "Image"), "line 1: the column 'image' is there twice"),
        ("", "no header line with the columns person, image"),
    ],
)
def test_a_table_that_would_lose_or_shift_cells_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


def test_rows_know_their_lines_even_after_a_cell_of_two(tmp_path):
    rows = read(tmp_path, 'Title\nperson,image\n"a\nb",1\n\nc,2\n')
    assert [(row["person"], row.line) for row in rows] == [("a\nb", 3), ("c", 6)]


CELLS = st.text('ab,;\t" \n', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, CELLS)), st.sampled_from(",;\t"))
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, cells, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("person", "image"), *cells])
    rows = read(tmp_path_factory.mktemp("table"), text.getvalue())
    assert [(row["person"], row["image"]) for row in rows] == cells


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_file_is_found_however_its_accents_are_stored(tmp_path, form):
    image = tmp_path / unicodedata.normalize(form, "Zoë/é\N{NO-BREAK SPACE}1.png")
    image.parent.mkdir()
    image.touch()
    (row,) = read(tmp_path, "image\nZoë\\é\N{NO-BREAK SPACE}1.png", ["image"])
    assert path_in(tmp_path / "t.csv", row["image"]) == image
    assert path_in(tmp_path / "t.csv", str(image)) == image


def test_ids_are_restored_where_a_spreadsheet_reformatted_them_and_refused_where_it_lost_them(tmp_path):
    def ids(*cells):
        (tmp_path / "t.csv").write_text("\n".join(["person", *cells]), encoding="utf-8")
        return [row["person"] for row in read_table(tmp_path / "t.csv", ["person"], ids="person")]

    assert ids("007", "1 234", "12.0", "1.234E+03", "\uff11\uff12") == ["007", "1234", "12", "1234", "12"]
    assert ids("1.0", "1.1", "3E5", "#12") == ["1.0", "1.1", "3E5", "#12"]
    for lost in ("1.23457E+11", "1,23457E+11", "#N/A", "#REF!"):
        with pytest.raises(UsageError, match="line 3: a spreadsheet has turned its person into"):
            ids("7", lost)


def test_a_whole_number_is_read_only_when_it_is_sure():
    spellings = ["012345", "12345.0", "12345,00", "12,345", "12.345", "12 345", "1.2345E+04", "\uff112345"]
    assert {whole_number(cell) for cell in spellings} == {12345}
    doubtful = ["1.000", "1,000", "1.23457E+10", "1.5", "1.55e1", "-1", "12,34", "NaN", "", "9" * 5000]
    assert {whole_number(cell) for cell in doubtful} == {None}
