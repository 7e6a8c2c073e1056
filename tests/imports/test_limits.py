import gzip
import io
import json
import subprocess
import sys
import zipfile

import pyarrow
import pytest

from app.formats import text
from tests.imports.files import H, Read, json_lines, parquet_file, refusal, xlsx_file

MIB = 1 << 20
LONG = {"anchor": "q", "positive": "p" * 2000}

READ_WITH_LITTLE_MEMORY = """
import resource, sys
from app.core.errors import FeedlineError
from app.core.settings import Limits
from app.imports.options import ReadOptions
from app.imports.reading import Reading

resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
try:
    for row in Reading(open(sys.argv[1], "rb"), ReadOptions(), Limits()).rows():
        pass
    print(row.message)
except FeedlineError as error:
    print(error.message)
"""


def gzip_bomb(file):
    file.write(gzip.compress(H.encode()) + gzip.compress(b"q,p\n" * 4 * MIB) * 1100)


def endless_line(file):
    file.write(H.encode() + b"x" * 20 * MIB)
    file.truncate(1024 * MIB)


def endless_string(file):
    file.write(b'[{"anchor": "' + b"x" * 40 * MIB)
    file.truncate(1024 * MIB)


def deep_array(file):
    file.write(b"[" * 100_000 + b"]" * 100_000)


def deep_line(file):
    file.write(b'{"anchor":' * 100_000 + b"1" + b"}" * 100_000)


def huge_product(file):
    passages = {side: [f"{side} {n}" for n in range(5000)] for side in ("pos", "neg")}
    file.write(json.dumps({"query": "q", **passages}).encode())


def long_anchor_in_many_pairs(file):
    record = {"query": "e\u0301" * 500_000, "pos": ["p"], "neg": [f"n{n}" for n in range(10_000)]}
    file.write(json.dumps(record).encode())


def stray_cell(file):
    file.write(xlsx_file(Data={"A1": "anchor", "B1": "positive", "XFD1048576": "x"}))


@pytest.mark.parametrize(
    ("write", "limit"),
    [
        (gzip_bomb, "100 times its size"),
        (endless_line, "FEEDLINE_MAX_RECORD_BYTES"),
        (endless_string, "FEEDLINE_MAX_RECORD_BYTES"),
        (deep_array, "FEEDLINE_MAX_JSON_DEPTH"),
        (deep_line, "FEEDLINE_MAX_JSON_DEPTH"),
        (huge_product, "FEEDLINE_MAX_PAIRS_PER_RECORD"),
        (long_anchor_in_many_pairs, "FEEDLINE_MAX_RECORD_BYTES"),
        (stray_cell, "FEEDLINE_MAX_XLSX_BYTES"),
    ],
)
def test_an_outsized_file_is_refused_in_little_time_and_memory(tmp_path, write, limit):
    path = tmp_path / "file"
    with path.open("wb") as file:
        write(file)
    command = [sys.executable, "-c", READ_WITH_LITTLE_MEMORY, path]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    path.unlink()
    assert limit in said


@pytest.mark.parametrize(
    "content",
    [H + "q," + "p" * 2000, H + 'q,"' + "p\n" * 1000 + '"', json_lines(LONG), json.dumps([LONG])],
    ids=["line", "lines", "jsonl", "json"],
)
def test_the_record_limit_holds_in_each_text_format(content):
    assert refusal(content, {"max_record_bytes": 1900}).code == "record_too_large"
    assert len(Read(content, {"max_record_bytes": 2100}).pairs) == 1


@pytest.mark.parametrize("row", ["q," + "😀" * 500 + "\n", 'q,"' + "😀問\n" * 250 + '"\n'])
def test_the_record_limit_counts_the_bytes_of_each_row_apart(row):
    size = len(row.encode())
    assert len(Read(H + row * 3, {"max_record_bytes": size}).pairs) == 3
    assert refusal(H + row, {"max_record_bytes": size - 1}).code == "record_too_large"


@pytest.mark.parametrize(
    ("head", "row", "empty"),
    [(H, "q,p\n", "\n"), (H, "q,p\n", ",\r\n"), ("", json_lines(LONG), " \n")],
    ids=["csv", "bare delimiters", "jsonl"],
)
def test_only_an_unbroken_run_of_empty_lines_is_limited(monkeypatch, head, row, empty):
    monkeypatch.setattr(text, "MAX_EMPTY_LINES", 50)
    content = head + (row + empty * 50) * 3
    assert len(Read(content).pairs) == 3
    assert "limit of 50 empty lines" in refusal(content + empty).message


def test_a_repetitive_gzip_within_the_limit_is_read_whole():
    content = gzip.compress((H + ("q," + "p" * 9997 + "\n") * 500).encode())
    assert len(Read(content).pairs) == 500
    error = refusal(content, {"max_gunzipped_bytes": 4_000_000})
    assert "FEEDLINE_MAX_GUNZIPPED_BYTES" in error.message


def test_a_workbook_is_measured_unpacked():
    content = xlsx_file(Data=[["anchor", "positive"], ["q", "p" * 30_000]])
    assert len(content) < 20_000
    assert "FEEDLINE_MAX_XLSX_BYTES" in refusal(content, {"max_xlsx_bytes": 20_000}).message


def test_a_text_past_the_limit_costs_only_its_row():
    read = Read(H + "q,p\nq,toolong", {"max_text_chars": 5})
    assert (read.pairs, read.errors) == ([("q", "p")], [(3, "text_too_long")])


def workbook_sharing(long_rows, short_rows):
    """As Excel writes it: each text once, and its number in the cells."""
    texts = "anchor", "positive", "short", "p" * 30_000
    rows = [(0, 1)] + [(2, 3)] * long_rows + [(2, 2)] * short_rows
    cells = (f'<row><c t="s"><v>{a}</v></c><c t="s"><v>{b}</v></c></row>' for a, b in rows)
    sheet = f"<sheetData>{''.join(cells)}</sheetData>"
    shared = (f"<si><t>{text}</t></si>" for text in texts)
    with zipfile.ZipFile(io.BytesIO(xlsx_file(Data=[]))) as empty:
        parts = {name: empty.read(name) for name in empty.namelist()} | {
            "xl/sharedStrings.xml": f"<sst>{''.join(shared)}</sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet>{sheet}</worksheet>",
        }
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_workbooks_shared_text_counts_for_each_cell_that_has_it():
    limits = {"max_xlsx_bytes": 100_000}
    assert len(Read(workbook_sharing(3, 50), limits).pairs) == 53
    assert "each repeat counted" in refusal(workbook_sharing(4, 0), limits).message


@pytest.mark.parametrize("kind", [pyarrow.string(), pyarrow.dictionary("int32", "string")], ids=str)
def test_the_record_limit_holds_in_parquet(kind):
    positives = pyarrow.array(["a" * 1000, "b" * 2000, "c" * 1000], kind)
    content = parquet_file({"anchor": ["q"] * 3, "positive": positives})
    assert refusal(content, {"max_record_bytes": 1900}).message.startswith("Row 2 is longer")
    assert Read(content, {"max_record_bytes": 2100}).lines == [1, 2, 3]
