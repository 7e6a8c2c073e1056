"""Audits of pairs with planted faults: speed, memory, what is found, and resuming after SIGKILL."""

import json
from collections import Counter

import orjson

from app.datasets.texts import prepare
from benchmarks import generator
from benchmarks.harness import timed
from benchmarks.imports import import_file
from benchmarks.planting import NEAR, Faults
from tests.support.api import ok
from tests.support.servers import eventually

SEED = 1


def measure(bench):
    faults, numbers = Faults(bench.rows, SEED), []
    csv = generator.write_csv(bench.folder / "pairs.csv", _distinct(faults.rows(), numbers))
    rows = len(numbers)
    with bench.stack() as stack:
        api = stack.client()
        assert import_file(api, csv)["counts"]["created"] == rows
        with timed(stack) as timing:
            first = api.succeeded(api.post(f"{api.dataset}/audits"), seconds=3600)["result"]
        bench.record("pairs", rows, "")
        bench.rate("audit, HTTP", rows, timing, "pairs")
        _score(bench, faults, _tagged(api, first["findings"], numbers), set(numbers))

        with timed(stack) as timing:
            run = stack.run("audit", "--json", api=api)
        assert json.loads(run.stdout)["result"] == first, run.stderr
        bench.rate("audit again, CLI", rows, timing, "pairs")
        if bench.rows >= 100_000:  # a smaller audit may end before it can be killed
            _resume(bench, stack, api, first)


def _distinct(rows, numbers):
    """Among a million, a few rows come out the same by chance. `numbers` gets the others'."""
    seen = set()
    for number, row in enumerate(rows):
        if (digest := prepare(*row, max_chars=10**6)[0]) not in seen:
            seen.add(digest)
            numbers.append(number)
            yield row


def _tagged(api, names, numbers):
    """The row numbers of the pairs that have each tag."""
    versions, found = f"{api.dataset}/versions", {name: set() for name in names}
    version = api.succeeded(api.post(versions, json={}), seconds=3600)["result"]["version_id"]
    with api.stream("GET", f"{versions}/{version}/export?profile=full") as response:
        for number, line in zip(numbers, response.raise_for_status().iter_lines(), strict=True):
            for name in found.keys() & orjson.loads(line)["tags"]:
                found[name].add(number)
    return found


def _score(bench, faults, tagged, imported):
    for name, found in tagged.items():
        planted = faults.truth[name] & imported
        right = len(found & planted)
        bench.record(f"{name}: recall of {len(planted):,}", 100 * right / len(planted), "%")
        bench.record(f"{name}: precision", 100 * right / max(len(found), 1), "%")
    for side in range(2):  # by the kind of edit, then by script
        planted = Counter(faults.kinds[row][side] for row in faults.truth[NEAR])
        right = Counter(faults.kinds[row][side] for row in faults.truth[NEAR] & tagged[NEAR])
        for kind, count in sorted(planted.items()):
            bench.record(f"  recall, {kind}", 100 * right[kind] / count, "%")


def _resume(bench, stack, api, first):
    job = ok(api.post(f"{api.dataset}/audits"))
    eventually(lambda: api.job(job)["counts"]["pairs"] >= bench.rows / 2, seconds=3600)
    stack.kill()
    with timed() as timing:
        stack.serve()
        job = api.succeeded(job, seconds=3600)
    assert (job["attempts"], job["result"]) == (2, first), job
    bench.record("killed halfway: restart, lease and the rest", timing.seconds, "s")
