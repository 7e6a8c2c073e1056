"""Filling a queue, `next` beside the same in a queue of 1,000, and exports with their memory."""

import orjson
from sqlalchemy import insert, literal, select, update

from app.annotations.models import reviewer_hash
from app.queues.models import Assignment, QueueItem, Turn
from benchmarks.harness import timed
from benchmarks.spans import PROTOBUF, exports, post_all, span_ids
from tests.support.api import ok
from tests.support.feedback import BATCHES, QUEUES, define, item, listed
from tests.support.servers import eventually

SMALL = 1000
SPANS_AT_A_TIME = 50_000
BATCH_ITEMS = 1000
EXPORTS = [("full", "jsonl"), ("full", "csv"), ("full", "parquet"), ("preference", "jsonl")]


def measure(bench):
    with bench.stack() as stack:
        small = _measure_turns(bench, stack, _with_spans(stack, span_ids(SMALL)), SMALL, {})
    with bench.stack() as stack:
        ids = span_ids(bench.rows)
        api = _with_spans(stack, ids)
        _measure_turns(bench, stack, api, bench.rows, small)
        _measure_exports(bench, stack, api, ids)


def _with_spans(stack, ids):
    api = stack.client()
    define(api, "answer")
    for start in range(0, len(ids), SPANS_AT_A_TIME):
        post_all(api, exports(ids[start : start + SPANS_AT_A_TIME]), PROTOBUF)
    return api


def _measure_turns(bench, stack, api, rows, small):
    queue_id = ok(api.post(QUEUES, json={"display_name": "All", "reviewers_per_item": 2}))["_id"]
    queue = f"{QUEUES}/{queue_id}"
    with timed(stack) as timing:
        job = api.succeeded(api.post(f"{queue}/fill", json={"filter": {}}), 3600)
    assert job["counts"]["added"] == rows
    bench.rate(f"Filling a queue of {rows:,}", rows, timing, "items")
    _do_first_half(stack, int(queue_id), rows, "far ahead")

    def turn(name):
        who = {"identity_id": name}
        held = ok(api.post(f"{queue}/next", json=who), 200)
        ok(api.post(f"{queue}/items/{held['_id']}/done", json=who))

    cases = {
        "next and done, a new reviewer": lambda: turn("new"),
        "next and done, one who has done half": lambda: turn("far ahead"),
    }
    return {
        name: bench.latency(
            f"{name} of {rows:,}", call, 101, **({"at 1,000": small[name]} if small else {})
        )
        for name, call in cases.items()
    }


def _do_first_half(stack, queue_id, rows, name):
    """Straight in the database. Those items still wait for their second reviewer."""
    first = (
        select(QueueItem.id).filter_by(queue_id=queue_id).order_by(QueueItem.id).limit(rows // 2)
    )
    done = {"reviewer": reviewer_hash(name), "queue_id": queue_id}
    done |= {"identity_id": name, "turn": Turn.DONE.value}
    turns = first.add_columns(*map(literal, done.values()))
    with stack.db.write() as session:
        session.execute(insert(Assignment).from_select(["item_id", *done], turns))
        session.connection().execute(
            update(QueueItem).where(QueueItem.id.in_(first)).values(done_count=1)
        )


def _measure_exports(bench, stack, api, ids):
    for start in range(0, len(ids), BATCH_ITEMS):
        some = ids[start : start + BATCH_ITEMS]
        items = [
            item(f"The right answer to {span}.", trace, span, "answer") for trace, span in some
        ]
        ok(api.post(BATCHES, content=orjson.dumps({"items": items})))
    eventually(lambda: listed(api, limit=1)["total_count"] == len(ids), 3600)
    for profile, format in EXPORTS:
        asked = {"profile": profile, "format": format}
        with (
            timed(stack) as timing,
            api.stream("GET", "/api/v1/annotations/export", params=asked) as answer,
        ):
            lines = sum(piece.count(b"\n") for piece in answer.raise_for_status().iter_bytes())
        assert format != "jsonl" or lines == len(ids)
        bench.rate(f"Export {profile} as {format}", len(ids), timing)
