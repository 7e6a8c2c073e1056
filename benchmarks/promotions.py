"""Promotions into a dataset that holds `rows` pairs already, until their job has succeeded.

Each carries a search with five results and a review that gives one pair with a negative.
"""

import json

from benchmarks import generator
from benchmarks.harness import timed
from benchmarks.imports import import_file
from tests.support.api import ok
from tests.support.curating import promote, record, review, review_of, search

MOST_PROMOTIONS = 100_000
RESULTS = 5
SINGLES = 31


def measure(bench):
    count = min(bench.rows, MOST_PROMOTIONS)
    pairs = generator.write_csv(bench.folder / "pairs.csv", generator.pairs(bench.rows))
    with bench.stack() as stack:
        api = stack.client()
        import_file(api, pairs)

        def send(name, route, items, outcome):
            with _write(bench, items).open("rb") as file, timed(stack) as timing:
                job = api.succeeded(api.post(f"{api.dataset}/{route}", content=file), 3600)
            assert job["counts"][outcome] == count, job
            bench.rate(name, count, timing, "items")

        send("a batch, HTTP", "promotions", _items(count, "+-"), "applied")
        send("the same batch again", "promotions", _items(count, "+-"), "replayed")
        corrected = _items(count, "-+", expected_revision=1)
        send("corrections, each retracting a pair", "promotions", corrected, "applied")
        send("searches alone", "retrieval-events", _searches(count, seed=3), "created")

        path = _write(bench, _items(count, "+-", seed=4))
        with timed(stack) as timing:
            run = stack.run("promote", path, "--json", api=api)
        assert json.loads(run.stdout)["counts"]["applied"] == count, run.stderr
        bench.rate("a batch, CLI", count, timing, "items")

        _one_at_a_time(bench, api)
        # Two filters, so that the pairs are counted afresh.
        promoted = {"tag_id": api.tags()["retrieval_feedback"]["id"], "origin": "search_feedback"}
        stored = ok(api.get(f"{api.dataset}/examples", params=promoted))["total_count"]
        assert stored == 2 * count + SINGLES + 1


def _one_at_a_time(bench, api):
    events = [ok(record(api, one))["event_id"] for one in _searches(SINGLES + 1, seed=5)]
    for event_id in events:
        ok(review(api, "+-", event_id))
    bench.latency("one promotion, waited for", lambda: ok(promote(api, events.pop()), 200), SINGLES)


def _searches(count, seed):
    rows = generator.pairs(count * RESULTS, seed=seed)
    for number, found in enumerate(zip(*[rows] * RESULTS, strict=True)):
        yield search(f"{seed}-{number}", [passage for _, passage, _ in found], query=found[0][0])


def _items(count, marks, seed=2, **more):
    return (one | {"review": review_of(marks, **more)} for one in _searches(count, seed))


def _write(bench, items):
    path = bench.folder / "items.jsonl"
    with path.open("w") as file:
        file.writelines(json.dumps(one) + "\n" for one in items)
    return path
