import bz2
import datetime
import gzip
import io
import lzma
import sys
import zipfile
from decimal import Decimal
from uuid import uuid4

import pyarrow
import pytest

from tests.imports.files import H, Read, parquet_file, refusal, xlsx_file

TABLE = [["Question", "Answer"], ["q", "p"]]


def test_parquet_lists_and_structs_are_expanded():
    table = {
        "query": ["q", "r"],
        "positive_passages": [[{"docid": "1", "text": "p"}], [{"docid": "2", "text": "s"}]],
        "negatives": [["x", "y"], None],
        "embedding": [[0.5], [0.25]],
        "seen": pyarrow.array([1, 2], pyarrow.timestamp("ns")),
    }
    read = Read(parquet_file(table, row_group_size=1))
    assert read.pairs == [("q", "p", "x"), ("q", "p", "y"), ("r", "s")]
    assert (read.lines, read.fraction) == ([1, 1, 2], 1)
    assert read.layout.ignored_columns == ["embedding", "seen"]


def test_parquet_columns_of_one_name_are_settled_by_position():
    table = pyarrow.table([["q"], ["first"], ["second"]], names=["q", "answer", "answer"])
    assert refusal(parquet_file(table)).code == "mapping_required"
    assert Read(parquet_file(table), positive="3").pairs == [("q", "second")]


def test_without_pyarrow_the_error_gives_the_install_command(monkeypatch):
    content = parquet_file({"anchor": ["q"], "positive": ["p"]})
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install pyarrow" in refusal(content).message


def test_a_sheet_is_read_wherever_its_table_starts():
    cells = {"B2": "FAQ", "C4": "Question", "D4": "Answer", "C6": "q", "D6": "a_x000D_\nb"}
    read = Read(xlsx_file(Notes=[["read me"]], Empty=[], FAQ=cells))
    assert (read.pairs, read.lines) == ([("q", "a\nb")], [6])
    assert (read.layout.sheet, read.layout.header_line) == ("FAQ", 4)


def test_positions_in_a_sheet_count_from_column_a():
    content = xlsx_file(Data={"B1": "q", "C1": "p"})
    assert Read(content, header=False, anchor="2", positive="3").pairs == [("q", "p")]


def test_cells_that_a_spreadsheet_turned_into_values_are_rejected():
    values = [2024, 1.1, datetime.date(2024, 3, 1), True, "#N/A", 12345678901234567890]
    read = Read(xlsx_file(Data=[TABLE[0], *(["q", value] for value in values)]))
    assert read.pairs == [("q", "2024")]
    assert read.errors == [(line, "not_text") for line in range(3, 8)]


def test_several_sheets_with_a_header_are_settled_by_name():
    content = xlsx_file(First=TABLE, Second=[TABLE[0], ["r", "s"]])
    assert refusal(content).details == [{"sheets": ["First", "Second"]}]
    assert Read(content, sheet="second").pairs == [("r", "s")]
    assert "'First', 'Second'" in refusal(content, sheet="Third").message


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (zipped("pairs.csv", H), "zip"),
        (bz2.compress(H.encode()), "bzip2"),
        (lzma.compress(H.encode()), "xz"),
        (gzip.compress(xlsx_file(Data=TABLE)), "inside gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xls"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(content, named):
    error = refusal(content)
    assert (error.code, named in error.message) == ("unsupported_format", True)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress((H + "q,p").encode()),
        parquet_file({"anchor": ["q"], "positive": ["p"]}),
        xlsx_file(Data=TABLE),
    ],
    ids=["gzip", "parquet", "xlsx"],
)
def test_a_download_cut_short_fails(content):
    assert Read(content).pairs == [("q", "p")]
    assert refusal(content[:-6]).code == "malformed_file"


def test_a_warehouses_ids_are_kept_as_metadata_to_the_last_digit(api):
    key = uuid4()
    about = {
        "id": pyarrow.array([Decimal(10**30 + 1)], pyarrow.decimal128(38, 0)),
        "price": [Decimal("1.20")],
        "key": pyarrow.array([key.bytes], pyarrow.uuid()),
        "cell": [" "],
        "object": [{"note": ""}],
    }
    file = parquet_file({"anchor": ["q"], "positive": ["p"], **about})
    api.succeeded(api.send_file(file, metadata_column=list(about)))
    kept = {"id": str(10**30 + 1), "price": "1.20", "key": str(key), "note": ""}
    assert api.pairs()[0]["metadata"] == kept
