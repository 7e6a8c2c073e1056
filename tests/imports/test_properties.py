import csv
import gzip
import json
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from app.core.errors import FeedlineError
from tests.imports.files import Read, csv_file, json_lines, pair_count, parquet_file, xlsx_file

NAMES = ("anchor", "positive", "negative")
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def stored(text):
    return unicodedata.normalize("NFC", text.strip()).replace("\r\n", "\n").replace("\r", "\n")


def objects(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def delimited(encoding="utf-8", **dialect):
    return lambda rows: csv_file([NAMES, *rows], **dialect).encode(encoding)


def columns(rows):
    return dict(zip(NAMES, zip(*rows, strict=True), strict=True))


WRITERS = {
    "csv": delimited(),
    "csv with a mark": delimited("utf-8-sig", delimiter=";"),
    "tsv": delimited(delimiter="\t"),
    "quoted pipes": delimited(delimiter="|", quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "old mac": delimited(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "utf-16": delimited("utf-16", delimiter="\t"),
    "gzip": lambda rows: gzip.compress(delimited()(rows), mtime=0),
    "jsonl": lambda rows: json_lines(*objects(rows)).encode(),
    "json": lambda rows: json.dumps(objects(rows)).encode(),
    "indented json": lambda rows: json.dumps(objects(rows), indent=1, ensure_ascii=False).encode(),
    "parquet": lambda rows: parquet_file(columns(rows)),
    "xlsx": lambda rows: xlsx_file(Data=[NAMES, *rows]),
}
OPTIONS = {"utf-16": {"encoding": "utf-16"}}

AWKWARD = st.sampled_from(',;|\t"\\\n\r {}[]\u2028\u0085\ufeff\u0301é漢😀')
LETTERS = st.characters(exclude_categories=["Cs", "Cc", "Cn"])
# openpyxl would write a text that starts with "=" as a formula.
texts = st.text(AWKWARD | LETTERS, min_size=1, max_size=12).filter(
    lambda text: text.strip() and text[0] != "="
)
pairs = st.tuples(texts, texts, texts | st.just("")).filter(
    lambda row: stored(row[1]) != stored(row[2])
)


@seeded
@given(st.sampled_from(list(WRITERS)), st.lists(pairs, min_size=1, max_size=5))
def test_pairs_written_in_any_format_are_read_back(kind, rows):
    as_written = {"codes": "keep", "lists": "text", "quoting": "standard"}
    read = Read(WRITERS[kind](rows), **as_written, **OPTIONS.get(kind, {}))
    assert read.errors == []
    assert read.pairs == [tuple(stored(text) for text in row if text) for row in rows]


SAMPLE = [(f"query {n}?", f'It is "{n}", é\nmore', f"no {n}" * (n % 2)) for n in range(8)]
SOUND = {kind: write(SAMPLE) for kind, write in WRITERS.items()}


@st.composite
def damaged_files(draw):
    kind = draw(st.sampled_from(list(SOUND)))
    content = bytearray(SOUND[kind])
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        patch = draw(st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b"\0", b"{"]))
        content[start : start + draw(st.sampled_from([0, len(patch), 40, 10_000]))] = patch
    return bytes(content), OPTIONS.get(kind, {})


@settings(seeded, max_examples=1000)
@given(damaged_files())
def test_a_damaged_file_gives_rows_or_a_named_failure(file):
    content, options = file
    try:
        read = Read(content, **options)
    except FeedlineError as error:
        assert error.code != "invalid_request"
        assert "\0" not in error.message and error.message.encode()
    else:
        assert read.pairs or read.rejects
        assert all(reject.line > 0 and reject.message for reject in read.rejects)


@settings(seeded, max_examples=30)
@given(file=damaged_files())
def test_every_row_of_a_damaged_file_is_accounted_for(api, file):
    content, options = file
    before = pair_count(api)
    job = api.ended(api.send_file(content, **options))
    counts = job["counts"]
    assert counts["rows"] == counts["created"] + counts["duplicates"] + counts["rejected"]
    assert counts["created"] == pair_count(api) - before
    assert counts["rejected"] == len(api.rejects(job))
    if job["error"]:
        assert (job["attempts"], counts["rows"]) == (1, 0)
    else:
        assert counts["rows"] == job["result"]["total_rows"] > 0
