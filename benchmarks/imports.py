"""Imports, from the first byte sent to `succeeded`, beside the floor. Each has one tag."""

import json
from operator import attrgetter

from benchmarks import floor, generator
from benchmarks.harness import timed
from tests.support.api import ok

SMALL = 1000


def measure(bench):
    rows = bench.rows
    times = 3 if rows <= 200_000 else 1
    csv = generator.write_csv(bench.folder / "pairs.csv", generator.pairs(rows))
    jsonl = generator.write_jsonl(bench.folder / "pairs.jsonl", generator.pairs(rows))
    least = bench.rate("floor", rows, median(lambda: floor.load(bench, csv), times))
    for name, path in {"CSV": csv, "JSON Lines": jsonl}.items():
        timing = median(lambda path=path: into_empty(bench, path, rows), times)
        bench.rate(f"{name}, HTTP", rows, timing, floor=least)

    with bench.stack() as stack:
        api = stack.client()
        empty = _small_imports(bench, api, lambda n: api.new_dataset(f"empty {n}"))
        with timed(stack) as timing:
            run = stack.run("import", csv, "--tag", "bench", "--json", api=api)
        assert json.loads(run.stdout)["counts"]["created"] == rows, run.stderr
        bench.rate("CSV, CLI", rows, timing, floor=least)
        full = _small_imports(bench, api, lambda _: api.dataset)
        bench.record(f"{SMALL:,} rows into an empty dataset", empty, "ms")
        bench.record(f"{SMALL:,} rows into the full one", full, "ms", {"empty": full / empty})


def median(measure_once, times):
    return sorted((measure_once() for _ in range(times)), key=attrgetter("seconds"))[times // 2]


def into_empty(bench, path, rows, **options):
    """The time of an import into a new install, once its counts and tags have been checked."""
    with bench.stack() as stack:
        api = stack.client()
        api.succeeded(api.send_file("anchor,positive\nwarm,up\n", api.new_dataset("warm-up")))
        with timed(stack) as timing:
            counts = import_file(api, path, **options)["counts"]
        assert (
            counts["rows"] == rows == counts["created"] + counts["duplicates"] + counts["rejected"]
        )
        # Two filters, so that the pairs are counted afresh.
        tagged = {"tag_id": api.tags()["bench"]["id"], "origin": "import"}
        stored = ok(api.get(f"{api.dataset}/examples", params=tagged))["total_count"]
        assert stored == counts["created"] > 0
    return timing


def import_file(api, path, dataset=None, **options):
    with path.open("rb") as file:
        return api.succeeded(api.send_file(file, dataset, tag="bench", **options), seconds=3600)


def _small_imports(bench, api, dataset_for):
    samples = []
    for number in range(7):
        rows = generator.pairs(SMALL, seed=number + 2)
        path, dataset = generator.write_csv(bench.folder / "small.csv", rows), dataset_for(number)
        with timed() as timing:
            assert import_file(api, path, dataset)["counts"]["created"] == SMALL
        samples.append(timing.seconds * 1000)
    return sorted(samples)[3]
