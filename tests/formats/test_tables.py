"""Tables: layouts, workbooks, frames, and typed columns."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from testbed import InputError
from testbed.formats import column_names, read_posts, read_table

NAN = float("nan")
LAYOUTS = {
    "commas": 'film,rating\n"Hen, the",6.5\n007,7\n',
    "semicolons": "film;rating\nHen, the;6,5\n007;7\n",
    "tabs": "film\trating\nHen, the\t6.5\n007\t7\n",
    "bars": "film|rating\nHen, the|6.5\n007|7\n",
    "declared": "sep=;\nfilm;rating\nHen, the;6.5\n007;7\n",
    "all quoted": '"film"\t"rating"\n"Hen, the"\t"6.5"\n"007"\t"7"\n',
    "spaced": 'rating , FILM \n6.5, "Hen, the" \n7, 007\n',
    "title": 'Films of 2014,\nExported, by hand, today\n\nFilm,Rating\n"Hen, the",6.5\n007,7\n',
    "comment": '# films, rated\nfilm,rating\n"Hen, the",6.5\n# more\n007,7\n',
    "empty rows": 'film,rating\n,\n"Hen, the",6.5\n  \n\n007,7\n,\n',
    "trailing separators": 'film,rating,\n"Hen, the",6.5,,\n007,7\n',
    "joined files": 'film,rating\n"Hen, the",6.5\n\ufefffilm,rating\n007,7\n',
    "index column": ',film,rating\n0,"Hen, the",6.5\n1,007,7\n',
    "units and totals": 'film,rating\n,(stars)\n"Hen, the",6.5\n007,7\nTotal,13.5\n',
    "json lines": '{"Film": "Hen, the", "rating": "6.5"}\n\n{"film": "007", "rating": 7}\n',
    "json": '[\n {"film": "Hen, the",\n  "rating": 6.5},\n {"film": "007", "rating": 7}\n]',
}


def films(source, **options):
    table = read_table(source, **options)
    return table.text("film").to_pylist(), table.numbers("Rating").tolist()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, write):
    assert films(write("films", LAYOUTS[layout]), need=["film", "rating"]) == (["Hen, the", "007"], [6.5, 7])


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"title"}))
def test_layouts_when_no_column_is_known(layout, write):
    assert films(write("films", LAYOUTS[layout])) == (["Hen, the", "007"], [6.5, 7])


def test_other_sources(tmp_path):
    columns = {"Film": ["Hen, the", "007"], "rating": [6.5, 7]}
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a")
    rows = [["Films"], [], [None, "Film", "Rating"], [None, "Hen, the", 6.5], [], [None, "007", "7"]]
    sources = [
        tmp_path / "a",
        workbook(tmp_path / "b.xlsx", notes=[["About this file"]], films=rows),
        columns,
        pa.table(columns),
        pd.DataFrame(columns).set_index("Film"),
        pd.DataFrame(columns).astype({"Film": "category"}),
        pd.DataFrame(columns).to_dict("records"),
    ]
    assert [films(source) for source in sources] == [(["Hen, the", "007"], [6.5, 7])] * len(sources)


def test_workbook_cells_and_rows(tmp_path):
    rows = [["film", "time", "rating"], [300, dt.datetime(1970, 1, 2, 1), 1], [], ["Owl", dt.date(1970, 1, 3), "good"]]
    table = read_table(workbook(tmp_path / "a.xlsx", films=rows))
    assert table.text("film").to_pylist() == ["300", "Owl"]
    assert table.times("time").tolist() == [90000, 172800]
    with pytest.raises(InputError, match="line 4: in the column 'rating', 'good' is not a number"):
        table.numbers("rating")
    with pytest.raises(InputError, match="'a' and 'b' have the same columns"):
        read_table(workbook(tmp_path / "b.xlsx", a=rows, b=rows))


def test_a_film_called_total_stays(write):
    assert films(write("a", "film,rating\nA,6\nB,7\nTotal,5\n"))[0] == ["A", "B", "Total"]


def test_one_column_keeps_its_commas_and_quotes(write):
    assert read_table(write("a", 'text\na, b\n"c\nd"\n#e\n'), need=["text"]).text("text").to_pylist() == [
        "a, b",
        "c\nd",
        "#e",
    ]
    assert read_table(write("a", 'text\n"a\nb" c\n')).text("text").to_pylist() == ['"a', 'b" c']


@pytest.mark.parametrize("between", ["", "\n", " \n", "# a comment\n"])
def test_lone_quotes_between_tabs_swallow_nothing(between, write):
    assert read_table(write("a", f'id\ttext\n1\t"a\n{between}2\tb"\n')).text("text").to_pylist() == ['"a', 'b"']


def test_quoted_lines_between_tabs_stay_one_cell(write):
    assert read_table(write("a", 'id\ttext\n1\t"a\n\n#b"\n')).text("text").to_pylist() == ["a\n\n#b"]


def test_a_row_whose_values_are_names_of_columns_is_no_header(write):
    posts = read_posts(write("a", "content,role,type\nhello,bot,notice\nhi,user,message\n"))
    assert posts.text("text").to_pylist() == ["hello", "hi"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('film,rating\n"A\nB",1\n\nC,x\n', "line 5: in the column 'Rating', 'x' is not a number"),
        ('film,rating\nA,1\nB,"2\nC,3\n', "line 3: a quoted cell is not closed"),
        ('rating,film\n1,"A\n2,"B"\n3,C\n', "line 2: a quoted cell is not closed"),
        ("film,rating\nA,1\nB, the,2\n", "line 3: expected 2 cells.*found 3; put quotes"),
        ("film,rating\nA,1\nB\n", "line 3: expected 2 cells.*found 1"),
        ("film,rating,Film\nA,1,B\n", "two columns are called 'film'"),
        ("film,score\nA,1\n", "no column 'rating'; the columns are 'film', 'score'"),
        ("film,rating\n", "no rows"),
        ('{"film": "A", "rating": 1}\n{"film": "B",\n', r"line \d: not valid JSON"),
        ('[{"film": "A", "rating": 1},', "cut short"),
        ('{"film": "A", "rating": 1}\n17\n', "line 2: expected a record"),
    ],
)
def test_errors_name_the_line_and_the_cause(text, message, write):
    with pytest.raises(InputError, match=message):
        films(write("films", text), need=["film", "rating"])


def test_several_files_are_one_table(write):
    paths = [write("a", "film,rating\nA,1\n"), write("b", '{"film": 300, "rating": 2, "year": 2006}\n{"film": "A"}\n')]
    table = read_table(paths)
    np.testing.assert_equal(table.numbers("year"), [NAN, 2006, NAN])
    assert str(table.error(1, "why")) == f"{paths[1]}, line 1: why"
    with pytest.raises(InputError, match=r"b, line 2: the id 'A' is also on line 2 of .*a$"):
        table.keys("film")


def test_an_empty_table_on_request(write):
    for text in ("", "film,year\n"):
        table = read_table(write("a", text), need=["film"], empty=True)
        assert (len(table), table.text("film").to_pylist(), table.times("film").tolist()) == (0, [], [])


def test_renaming(write):
    path = write("a", "film,Title,IMDb Score\nx,A,1\n")
    assert films(path, rename=column_names(["film=title", "Rating=imdb_score"])) == (["A"], [1])
    with pytest.raises(InputError, match="no column 'name'"):
        read_table(path, rename={"film": "name"})
    with pytest.raises(InputError, match="STANDARD=YOURS"):
        column_names(["film"])


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        (["1.5", " 2 ", "", "N/A", "1e3", "+4"], [1.5, 2, NAN, NAN, 1000, 4]),
        (["1,5", "1.234,5", "1.234"], [1.5, 1234.5, 1234]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1\xa0234", "1'234.5"], [1234, 1234.5]),
        (["−3", "(3)", "3-", "$1,200.50", "-$2", "50%", "１２"], [-3, -3, -3, 1200.5, -2, 0.5, 12]),
        (["1.234", "5"], [1.234, 5]),
        (["0,125"], [0.125]),
    ],
)
def test_numbers(cells, right):
    np.testing.assert_equal(read_table({"n": cells}).numbers("n"), right)


def test_neighbouring_columns_tell_the_decimal_mark():
    assert read_table({"screens": ["3.306", "45"], "rating": ["6,5", "7"]}).numbers("screens").tolist() == [3306, 45]
    assert read_table({"screens": ["3,306", "45"], "rating": ["6.5", "7"]}).numbers("screens").tolist() == [3306, 45]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1,234"], "row 2: .*'1,234' may be 1.234 or 1234"),
        (["1.5", "2,5"], "row 2: .*unlike the numbers above"),
        (["inf"], "not a finite number"),
        (["#DIV/0!"], "not a number"),
    ],
)
def test_doubtful_numbers_are_errors(cells, message):
    with pytest.raises(InputError, match=message):
        read_table({"n": cells}).numbers("n")


def test_flags_and_lists():
    assert read_table({"f": ["TRUE", "no", "", "1", " Yes"]}).flags("f").tolist() == [True, False, False, True, True]
    assert read_table({"f": [True, None]}).flags("f").tolist() == [True, False]
    with pytest.raises(InputError, match="'maybe' is not true or false"):
        read_table({"f": ["maybe"]}).flags("f")
    cells = ['["a", "b"]', "['a', 'b']", "a b", "a; b", "", "http://a/1,2 http://b"]
    assert read_table({"l": cells}).lists("l").to_pylist() == [["a", "b"]] * 4 + [[], ["http://a/1,2", "http://b"]]
    assert read_table({"l": [[1, 2], None, 3]}).lists("l").to_pylist() == [["1", "2"], [], ["3"]]


def test_public_films(data):
    table = read_table(data / "films" / "csm.xlsx")
    assert (len(table), "aggregate_followers" in table, np.isnan(table.numbers("ratings")).any()) == (231, True, False)
