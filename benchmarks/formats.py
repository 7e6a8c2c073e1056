"""The same pairs imported from each format, beside CSV; and previews of small and large files."""

import gzip
import shutil
from functools import partial
from itertools import cycle, islice

import orjson
import pyarrow
import pyarrow.parquet

from benchmarks import generator
from benchmarks.imports import into_empty, median
from tests.support.api import ok

MB = 1_000_000
ROWS_IN_GROUP = 50_000


def measure(bench):
    rows, times = bench.rows, 3 if bench.rows <= 200_000 else 1

    def imported(write):
        path = write(bench.folder / "pairs", generator.pairs(rows))
        return median(partial(into_empty, bench, path, rows), times)

    csv = bench.rate("CSV", rows, imported(generator.write_csv))
    others = {
        "gzipped CSV": write_gzip,
        "JSON array": write_array,
        "Parquet": write_parquet,
        "one nested document": write_nested,
    }
    for name, write in others.items():
        bench.rate(name, rows, imported(write), CSV=csv)

    # A million rows ask for a file of 1 GB.
    if (megabytes := rows // 1000) > 1:
        with bench.stack() as stack:
            _previews(bench, stack, "CSV", generator.write_csv, megabytes)
            _previews(bench, stack, "JSON Lines", generator.write_jsonl, megabytes)


def write_gzip(path, rows):
    plain = generator.write_csv(path.with_suffix(".csv"), rows)
    with plain.open("rb") as source, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(source, packed)
    plain.unlink()
    return path


def write_array(path, rows):
    with path.open("wb") as file:
        for number, record in enumerate(_records(rows)):
            file.write((b"," if number else b"[") + orjson.dumps(record))
        file.write(b"]")
    return path


def write_nested(path, rows):
    """As SQuAD is laid out: one object on one line, with each passage after its question."""
    with path.open("wb") as file:
        file.write(b'{"data": [')
        for number, record in enumerate(_records(rows)):
            question = {"question": record.pop("anchor"), "id": number, "answers": [{"text": "x"}]}
            paragraph = {"qas": [question], "context": record.pop("positive"), **record}
            file.write(
                b"," * bool(number) + orjson.dumps({"title": "t", "paragraphs": [paragraph]})
            )
        file.write(b'], "version": 1}')
    return path


def write_parquet(path, rows):
    schema = pyarrow.schema((name, pyarrow.string()) for name in generator.COLUMNS)
    records = _records(rows)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while group := list(islice(records, ROWS_IN_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
    return path


def _records(rows):
    for row in rows:
        yield {name: cell or None for name, cell in zip(generator.COLUMNS, row, strict=True)}


def _previews(bench, stack, name, write, megabytes):
    api, small = stack.client(), {}
    uploads = f"{api.dataset.partition('/datasets')[0]}/uploads"
    for size in (1, megabytes):
        path = _grown(write(bench.folder / "pairs", generator.pairs(1500)), size * MB)
        with path.open("rb") as file:
            upload = f"{uploads}/{ok(api.post(uploads, content=file, timeout=600))['id']}"
        ways = {
            "HTTP": (partial(_over_http, api, upload), 31),
            "CLI": (partial(_by_command, stack, api, path), 5),
        }
        for way, (call, times) in ways.items():
            against = {"1 MB": small[way]} if way in small else {}
            label = f"preview of {size:,} MB of {name}, {way}"
            small.setdefault(way, bench.latency(label, call, times, **against))
        ok(api.delete(upload))


def _grown(path, size):
    """The file, with the lines after its first repeated until it has that many bytes."""
    lines = cycle(path.read_bytes().splitlines(keepends=True)[1:])
    with path.open("ab") as file:
        while file.tell() < size:
            file.write(next(lines))
    return path


def _over_http(api, upload):
    assert len(ok(api.post(f"{upload}/preview"))["rows"]) == 20


def _by_command(stack, api, path):
    run = stack.run("import", path, "--preview", "--json", api=api)
    assert len(orjson.loads(run.stdout)["rows"]) == 20, run.stderr
