"""Freezing and every export, beside the import of the same pairs. Rates are the version's pairs."""

import json
import zipfile

import pyarrow.parquet

from benchmarks import generator
from benchmarks.harness import timed
from benchmarks.imports import import_file, median
from tests.support.api import ok

EXPORTS = [
    *((profile, "jsonl") for profile in ("pairs", "triplets", "flagembedding", "full", "beir")),
    ("full", "parquet"),
    ("full", "csv"),
]


def measure(bench):
    rows, target = bench.rows, bench.folder / "export"
    times = 3 if rows <= 200_000 else 1
    csv = generator.write_csv(bench.folder / "pairs.csv", generator.pairs(rows))
    with bench.stack() as stack:
        api = stack.client()
        api.succeeded(api.send_file("anchor,positive\nwarm,up\n", api.new_dataset("warm-up")))
        with timed(stack) as timing:
            assert import_file(api, csv)["counts"]["created"] == rows
        against = {"import": bench.rate("import", rows, timing)}
        bench.rate("freeze", rows, median(lambda: _freeze(stack, api, rows), times), **against)

        version = ok(api.get(f"{api.dataset}/versions"))["data"][0]
        for asked in EXPORTS:
            timing = median(lambda asked=asked: _export(stack, api, version, *asked, target), times)
            bench.rate(f"export {', '.join(asked)}", rows, timing, **against)

        for name, options in [
            ("export", ["--version", version["id"]]),
            ("freeze and export", ["--name=new"]),
        ]:
            with timed(stack) as timing:
                run = stack.run("export", target, "--profile=full", "--json", *options, api=api)
            assert json.loads(run.stdout)["size"] == target.stat().st_size, run.stderr
            bench.rate(f"{name} full, CLI", rows, timing, **against)

        _diff(bench, stack, api, version)


def _diff(bench, stack, api, earlier):
    """The second is the worst case: every line of the two files differs."""
    tag_id = ok(api.post(f"{api.dataset}/tags", json={"name": "since"}))["id"]
    everything = {"filter": {}, "all": True, "action": "add_tags", "tag_ids": [tag_id]}
    api.succeeded(api.send_file("anchor,positive\nnew,pair\n"))
    for name in ("diff, one pair added", "diff, every pair retagged"):
        frozen = api.succeeded(api.post(f"{api.dataset}/versions", json={}), seconds=3600)
        path = f"{api.dataset}/versions/{frozen['result']['version_id']}/diff"
        with timed(stack) as timing:
            found = ok(api.get(path, params={"from": earlier["id"]}, timeout=3600))
        assert (found["added"], found["removed"]) == (1, 0), found
        bench.rate(name, bench.rows, timing)
        api.succeeded(api.post(f"{api.dataset}/examples/bulk", json=everything), seconds=3600)


def _freeze(stack, api, rows):
    with timed(stack) as timing:
        queued = api.post(f"{api.dataset}/versions", json={"eval_fraction": 0.1})
        assert api.succeeded(queued, seconds=3600)["counts"]["pairs"] == rows
    return timing


def _export(stack, api, version, profile, format, target):
    path = f"{api.dataset}/versions/{version['id']}/export"
    query = {"profile": profile, "format": format, "split": "all"}
    with (
        target.open("wb") as file,
        timed(stack) as timing,
        api.stream("GET", path, params=query) as response,
    ):
        file.writelines(response.raise_for_status().iter_bytes())
    assert _rows_in(target, profile, format) == version["profiles"][profile]["all"]["rows"]
    return timing


def _rows_in(path, profile, format):
    """No generated text has a line break."""
    if format == "parquet":
        return pyarrow.parquet.read_metadata(path).num_rows
    if profile == "beir":
        with zipfile.ZipFile(path) as archive:
            judgments = [name for name in archive.namelist() if name.startswith("qrels/")]
            return sum(archive.read(name).count(b"\n") - 1 for name in judgments)
    with path.open("rb") as lines:
        return sum(1 for _ in lines) - (format == "csv")
