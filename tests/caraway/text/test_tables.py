import io

import pytest

from caraway.errors import InputError
from caraway.text.tables import Table


def table(text):
    return Table("t.csv", io.StringIO(text, newline=""), ["a", "b"])


def numbers(text):
    read = table(text)
    return [read.number(cells[read.index("b")], line, "b") for line, cells in read]


def test_rows_keep_the_line_they_start_on():
    text = 'Title\n\nB, A\n1,"two\nlines"\n,\n# remark\nb,a\n3\n'
    assert list(table(text)) == [(4, ["1", "two\nlines"]), (9, ["3", ""])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nx,1.234\nx,\nx,-1e-3", [1.234, None, -0.001]),
        ("a,b\nx,9007199254740993", [9007199254740993]),
        ('a,b\nx,"1,234.5"\nx,"1,234"', [1234.5, 1234]),
        ('a,b\nx,"1,5"\nx,"1,234"', [1.5, 1.234]),
        ("a;b\nx;1,234\nx;1.234\nx;0,5", [1.234, 1234, 0.5]),
        ("a;b\nx;1.234\nx;0.5", [1.234, 0.5]),
        ("a\tb\nx\t1 234,5\nx\t1,2E+03", [1234.5, 1200]),
    ],
)
def test_the_file_shows_which_mark_is_its_decimal_point(text, expected):
    assert numbers(text) == expected


def test_one_date_settles_the_order_of_the_others():
    def first(text):
        read = table(text)
        line, cells = next(iter(read))
        return read.moment(cells[0], line, "a")

    assert first("a,b\n02/01/1970,\n13/01/1970,") == 86400
    assert first("a,b\n02/01/1970,\n01/13/1970,") == 31 * 86400
    with pytest.raises(InputError, match=r"t\.csv:2: a: '02/01/1970' is ambiguous"):
        first("a,b\n02/01/1970,")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\nx;1,234", ":2: b is '1,234', which may be 1.234 or 1234"),
        ("a,b\nx,many", ":2: b is 'many', which is not a number"),
        ("a,b\nx,1e999", ":2: b is '1e999', which is not a number"),
        ("a,b\nx,1,5", ":2: 3 cells under 2 columns"),
        ('a,b\n"x,1\ny,2\n', ":2: a quote is never closed"),
        ('a,b\n"x,1\ny,2', ":2: a quote is never closed"),
        ("a,b,B\n", ":1: 2 columns are named 'b'"),
        ("a,c\n", "no column 'b'"),
        ("", "no header row"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        numbers(text)
