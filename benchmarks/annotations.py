"""Annotations by each way in, counted until they can be read."""

import time

import orjson

from benchmarks.harness import timed
from benchmarks.spans import PROTOBUF, exports, post_all, span_ids
from tests.support.api import ok
from tests.support.feedback import BATCHES, DEFINITIONS, as_lines, listed

KEYS = [f"score_{number}" for number in range(10)]
BATCH_ITEMS = 1000
MOST_SPANS = 20_000
MOST_REQUESTS = 10_000


def measure(bench):
    for way in WAYS:
        measure_way(bench, way)


def measure_way(bench, way, **against):
    ids = span_ids(min(bench.rows, MOST_SPANS))
    with bench.stack() as stack:
        api = with_spans(stack, ids)
        count, send = WAYS[way](stack, api, ids, bench.rows)
        with timed(stack) as timing:
            send()
            wait_until_readable(api, count)
        rate = bench.rate(way, count, timing, "annotations", **against)
        if WAYS[way] is _batches:
            _measure_reads(bench, api)
    return rate


def _requests(stack, api, ids, rows):
    entries = [{"key": key, "value": number % 5 + 1} for number, key in enumerate(KEYS)]
    requests = [
        (
            "/v2/traces/{}/spans/{}/annotation".format(*ids[number % len(ids)]),
            orjson.dumps({"annotations": entries, "metadata": {"identity_id": f"user-{number}"}}),
        )
        for number in range(min(rows // len(KEYS), MOST_REQUESTS))
    ]
    return len(requests) * len(KEYS), lambda: post_all(api, requests)


def _batches(stack, api, ids, rows):
    requests = [
        (BATCHES, orjson.dumps({"items": [*items(ids, start, min(start + BATCH_ITEMS, rows))]}))
        for start in range(0, rows, BATCH_ITEMS)
    ]
    return rows, lambda: post_all(api, requests)


def _file(stack, api, ids, rows):
    file = stack.folder / "annotations.jsonl"
    file.write_text(as_lines(items(ids, 0, rows)))
    return rows, lambda: stack.run("annotate", file, api=api).check_returncode()


def _pipe(stack, api, ids, rows):
    lines = as_lines(items(ids, 0, rows))
    return rows, lambda: stack.run("annotate", "-", api=api, input=lines).check_returncode()


WAYS = {
    "8 clients, 10 a request": _requests,
    "8 clients, batches of 1,000": _batches,
    "feedline annotate FILE": _file,
    "feedline annotate -": _pipe,
}


def items(ids, start, stop):
    """Neighbours are on different spans, which is the costly order for the indexes."""
    for number in range(start, stop):
        turn, place = divmod(number, len(ids))
        trace_id, span_id = ids[place]
        said = {"key": KEYS[number % len(KEYS)], "value": number % 5 + 1}
        yield {"trace_id": trace_id, "span_id": span_id, "identity_id": f"user-{turn}", **said}


def with_spans(stack, ids):
    api = stack.client()
    for key in KEYS:
        definition = {"key": key, "title": key, "type": "range", "min": 1, "max": 5}
        ok(api.post(DEFINITIONS, json=definition))
    post_all(api, exports(ids), PROTOBUF)
    return api


def wait_until_readable(api, count):
    deadline = time.monotonic() + 600
    while (readable := listed(api, pending=False, limit=1)["total_count"]) < count:
        assert time.monotonic() < deadline, f"only {readable:,} of {count:,} can be read"
        time.sleep(0.05)
    assert readable == count


def _measure_reads(bench, api):
    bench.latency("A page of annotations", lambda: listed(api))
    bench.latency("A page of one reviewer's", lambda: listed(api, identity_id="user-0"))
    bench.latency("The summary", lambda: ok(api.get("/api/v1/annotations/summary")))
    bench.latency("A page of annotated spans", lambda: ok(api.get("/api/v1/spans")))
