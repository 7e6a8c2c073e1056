"""A page of spans under each filter, against the same page among 1,000 spans.

Each rare value is on the 50 oldest spans, and each retired one on the oldest third: the worst
places for a list that begins with the newest.
"""

from functools import partial
from itertools import islice

import orjson

from benchmarks.spans import post_all, span_ids
from tests.support.api import ok
from tests.support.feedback import BATCHES, as_lines, define, item

SMALL, RARE, BATCH = 1000, 50, 1000


def measure(bench):
    small = _measure_among(bench, SMALL, {})
    if bench.rows > SMALL:
        _measure_among(bench, bench.rows, small)


def _measure_among(bench, count, small):
    with bench.stack() as stack:
        api, ids = stack.client(), span_ids(count)
        _store(api, ids[:RARE], count, 0)
        cut = ok(api.get("/api/v1/spans?limit=1"))["data"][0]["created_at"]
        for start in range(RARE, count, 50 * BATCH):
            _store(api, ids[start : start + 50 * BATCH], count, start)
        _annotate(api, ids)
        after = ok(api.get("/api/v1/spans", params={"trace_id": ids[RARE + BATCH // 2][0]}))
        times = {}
        for name, filters in _filters(cut, after["data"][0]["created_at"]).items():
            page = partial(_full_page, api, filters)
            against = {f"its time among {SMALL:,}": small[name]} if small else {}
            times[name] = bench.latency(f"{name}, among {count:,}", page, **against)
        return times


def _filters(first, later):
    return {
        "No filter": {},
        "A rare kind": {"kind": "deployment"},
        "A rare name": {"name": "rare"},
        "A retired model": {"model": "retired"},
        "A rare user": {"user_id": "rare"},
        "A rare session": {"session_id": "rare"},
        "Status ok": {"status": "ok"},
        "Status error": {"status": "error"},
        "An error": {"error": "Timed out"},
        "Since": {"since": first},
        "Until": {"until": later},
        "A common key": {"key": "rating"},
        "A rare value": {"key": "rating", "value": 1},
        "A rare range": {"key": "rating", "max": 2},
        "A common range": {"key": "rating", "min": 3},
        "A rare option": {"key": "defects", "value": "rude"},
    }


def _full_page(api, filters):
    assert len(ok(api.get("/api/v1/spans", params=filters))["data"]) == 25


def _store(api, ids, count, first):
    spans = (_span(number, count, *both) for number, both in enumerate(ids, first))
    batches = iter(lambda: list(islice(spans, BATCH)), [])
    post_all(api, [("/api/v1/spans", orjson.dumps({"items": items})) for items in batches])


def _span(number, count, trace_id, span_id):
    span = {"trace_id": trace_id, "span_id": span_id, "input": "A question", "output": "An answer"}
    span["model"] = "retired" if number < count // 3 else "current"
    if number < RARE:
        rare = dict.fromkeys(("name", "user_id", "session_id"), "rare")
        return span | rare | {"kind": "deployment", "error": "Timed out"}
    usual = {"user_id": f"user-{number % 9973}", "session_id": trace_id}
    return span | usual | {"kind": "chat_completion", "name": "chat"}


def _annotate(api, ids):
    """The rare spans, and every fourth of the others."""
    define(api, "rating", "defects")
    values = [(both, 1, ["rude", "long"]) for both in ids[:RARE]]
    values += [(both, 3 + n % 3, ["long"]) for n, both in enumerate(ids[RARE::4])]
    items = (
        item(value, *both, key=key)
        for both, rating, defects in values
        for key, value in (("rating", rating), ("defects", defects))
    )
    api.succeeded(api.post(BATCHES, content=as_lines(items)), seconds=600)
