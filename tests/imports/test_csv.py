import gzip

import pytest

from tests.imports.files import H, Read, refusal

TRIPLET = "anchor,positive,negative\n"


@pytest.mark.parametrize(
    "content",
    [
        "anchor,positive\r\nq,p\r\n",
        "anchor,positive\rq,p\r",
        "anchor,positive\r\r\nq,p\r\r\n",
        "anchor|positive\nq|p",
        '"anchor";"positive"\n"q";"p"',
        "sep=;\nanchor;positive\nq;p",
        '"FAQ" export, May\n,,\nÂncora\u00a0,Resposta\nq,p\n,\n \t, \n',
        "\ufeff\ufeffanchor,positive\nq,p",
        "[Draft] FAQ\nanchor,positive\nq,p",
        "\n" * 50 + "anchor,positive\nq,p",
        ",anchor,positive,,\n0,q,p,,",
        "anchor,positive,negative\nq,p",
        "anchor,positive\nq,p,,",
        'anchor,positive,"two\nlines"\nq,p,x',
    ],
)
def test_a_table_as_people_save_it_gives_the_same_pair(content):
    read = Read(content)
    assert (read.pairs, read.errors) == ([("q", "p")], [])


def test_the_layout_says_how_the_file_was_read():
    layout = Read(gzip.compress(b"Export\nid\tQuestion\tAnswer\n1\tq\tp")).layout
    assert (layout.format, layout.compression, layout.delimiter) == ("tsv", "gzip", "\t")
    assert (layout.header_line, layout.ignored_columns) == (2, ["id"])
    assert (layout.mapping.anchor, layout.mapping.positive) == ("Question", "Answer")


def test_a_row_is_numbered_by_the_line_it_starts_on():
    assert Read("Title\n\n" + H + 'a,"1\n2\n3"\n\nb,x\u2028y\nc,z').lines == [4, 8, 9]


def test_a_quote_inside_an_unquoted_cell_is_text():
    assert Read(H + 'a 5" nail,say "hi"').pairs == [('a 5" nail', 'say "hi"')]


def test_text_after_a_closing_quote_fails_the_file():
    error = refusal(H + 'q,p\n"Hi" she said,p')
    assert (error.code, error.details) == ("malformed_csv", [{"line": 3}])
    assert "quoting=none" in error.message


def test_an_unquoted_comma_is_not_hidden_by_an_empty_negative():
    read = Read(TRIPLET + "q,p,n\nq,one, two,")
    assert (read.pairs, read.errors) == ([("q", "p", "n")], [(3, "too_many_cells")])


def test_a_delimiter_at_the_end_of_every_row_is_harmless():
    assert Read(TRIPLET + "q,p,n,\nr,s,,").pairs == [("q", "p", "n"), ("r", "s")]


def test_the_header_of_a_joined_file_is_not_a_pair():
    read = Read(f"\ufeff{H}q,p\n\ufeff{H}r,s\n")
    assert (read.pairs, read.errors) == ([("q", "p"), ("r", "s")], [(3, "repeated_header")])


def test_the_header_is_looked_for_in_twenty_rows():
    assert Read("note\n" * 19 + H + "q,p").pairs == [("q", "p")]
    assert refusal("note\n" * 20 + H + "q,p").code == "mapping_required"


def test_without_a_header_the_even_delimiter_is_used():
    read = Read("a, b\tp\tn\nc\tq, r, s\tm", header=False, anchor="1", positive="2", negative=["3"])
    assert read.pairs == [("a, b", "p", "n"), ("c", "q, r, s", "m")]
    assert read.layout.header_line is None


@pytest.mark.parametrize("content", ["a,b\tc\nd,e\tf", "a\tb\nc\td\te"])
def test_without_a_header_an_unclear_delimiter_is_asked_for(content):
    options = {"header": False, "anchor": "1", "positive": "2"}
    assert "delimiter=" in refusal(content, **options).message
    assert len(Read(content, delimiter="tab", **options).pairs) == 2


def test_without_a_header_the_columns_are_asked_for():
    assert "anchor=1&positive=2" in refusal("q,p\nr,s", header=False).message


def test_positions_do_not_turn_the_first_pair_into_a_header():
    assert "header=false" in refusal("x,y\nr,s", anchor="1", positive="2").message


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_a_mark_is_named_as_an_encoding_fault(encoding):
    content = (H + "q,p").encode(encoding)
    assert refusal(content).code == "invalid_encoding"
    assert Read(content, encoding=encoding).pairs == [("q", "p")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("rows", [0, 1, 817, 818, 5000])
def test_a_bad_byte_is_reported_on_its_line(end, rows):
    content = (H + "query,text\n" * rows).replace("\n", end).encode() + b"caf\xe9,p\n"
    assert refusal(content).details == [{"line": rows + 2}]


def test_a_bad_byte_just_after_a_lone_cr_is_reported_on_its_line():
    content = b"anchor,positive\rq," + b"p" * (8192 - 19) + b"\r\xe9,p\r"
    assert refusal(content).details == [{"line": 3}]
