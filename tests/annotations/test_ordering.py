"""Whatever order workers run jobs in, and however often, the same values stand."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import update

from app.db.dialect import Now
from app.jobs.models import Job, Queue
from tasks.registry import load_handlers
from tests.support.api import ok, refused
from tests.support.feedback import BATCHES, DEFINITIONS, Span, define, item, listed
from workers.runner import Runner

LENIENT = {"Prefer": "handling=lenient"}
SPAN_IDS = ["a", "b"]

slots = st.tuples(st.sampled_from(SPAN_IDS), st.sampled_from([None, "ana"]))
values = st.none() | st.integers(1, 5)  # None removes
days = st.none() | st.integers(1, 3)
requests = st.one_of(
    st.tuples(st.just("one"), st.tuples(st.tuples(slots, values, st.none()))),
    st.tuples(st.just("batch"), st.lists(st.tuples(slots, values, days), min_size=1, max_size=3)),
    st.tuples(st.just("everyone"), st.tuples(st.tuples(slots, st.none(), st.none()))),
)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def idle(request, make_stack):
    """An API with no worker, so that a test decides when each job runs."""
    load_handlers()
    with make_stack(request.param) as stack:
        assert stack.run("migrate").returncode == 0
        stack.start("api", "--port", stack.port, api_processes=1)
        stack.wait_until()
        yield stack


def run_only(stack, job_ids):
    """As a worker does, and from the start even if these jobs ran before."""
    again = update(Job).values(status="queued", finished_at=None, attempts=0, checkpoint=0)
    with stack.db.write() as session:
        session.execute(update(Job).where(Job.status == "queued").values(retry_at=Now(3600)))
        session.execute(again.where(Job.id.in_(job_ids)).values(retry_at=None))
    Runner(stack.runtime, Queue.FEEDBACK, lambda: False).drain()


def submit(api, route, writes):
    if route == "batch":
        items = [
            item(value, "t", span_id, identity_id=by, remove=value is None)
            | {"occurred_at": day and f"2024-05-0{day}T00:00:00Z"}
            for (span_id, by), value, day in writes
        ]
        return ok(api.post(BATCHES, json={"items": items}))["id"]
    [((span_id, by), value, _)] = writes
    span = Span(api, "t", span_id)
    if value is None:
        return ok(span.remove(by, LENIENT, keys=["rating"], all_reviewers=route != "one"))["id"]
    return ok(span.annotate(rating=value, by=by, headers=LENIENT))["id"]


def expected(sent):
    """Apply the writes one by one, by day and then as they were sent."""
    writes = [(route, *write) for route, writes in sent for write in writes]
    state = {}
    for route, slot, value, _ in sorted(writes, key=lambda write: write[3] or 99):
        if route == "everyone":
            state = {other: kept for other, kept in state.items() if other[0] != slot[0]}
        state[slot] = value
    return {slot: value for slot, value in state.items() if value is not None}


@settings(max_examples=30)
@given(sent=st.lists(requests, min_size=3, max_size=7), data=st.data())
def test_any_order_with_repeats_ends_in_the_same_state(idle, sent, data):
    with idle.client() as api:
        define(api, "rating")
        job_ids = [submit(api, *request) for request in sent]
        places = range(len(sent))
        repeats = data.draw(st.lists(st.lists(st.sampled_from(places), min_size=1), max_size=3))
        for turn in data.draw(st.permutations([*([n] for n in places), *repeats, *SPAN_IDS])):
            if turn in SPAN_IDS:
                Span(api, "t", turn).send()
            else:
                run_only(idle, [job_ids[place] for place in turn])

        state, page = expected(sent), listed(api, pending=False)
        assert {(a["span_id"], a["identity_id"]): a["value"] for a in page["data"]} == state
        assert page["total_count"] == len(page["data"]) == len(state)
        [summary] = ok(api.get("/api/v1/annotations/summary"))["keys"]
        assert {one["value"]: one["count"] for one in summary["values"]} == Counter(state.values())
        assert summary["pending"] == 0


@pytest.mark.parametrize("route", ["one", "batch"])
def test_a_definition_cannot_shrink_under_queued_values(idle, route):
    api, rating = idle.client(), f"{DEFINITIONS}/rating"
    define(api, "rating")
    submit(api, route, [(("a", None), 5, None)])
    ranged = {"title": "Rating", "type": "range", "min": 1}
    for response in (api.put(rating, json=ranged | {"max": 3}), api.delete(rating)):
        assert refused(response) == (409, "annotation_definition_in_use")
    ok(api.put(rating, json=ranged | {"max": 10}))


def test_a_queued_annotation_does_not_outlive_its_deleted_trace(idle):
    api = idle.client()
    define(api, "rating")
    job = ok(Span(api).send().annotate(rating=3, headers={}))
    ok(api.delete("/api/v1/traces/t"))
    run_only(idle, [job["id"]])
    assert api.job(job)["counts"]["pending"] == listed(api)["total_count"] == 0


def test_the_worker_checks_again_and_a_bad_job_fails_alone(idle):
    api = idle.client()
    define(api, "rating", "helpful")
    span = Span(api).send()
    stale = ok(span.annotate(helpful=True, rating=5, headers={}))
    ok(api.post(f"/api/v1/jobs/{stale['id']}/cancel"))
    ok(api.delete(f"{DEFINITIONS}/rating"))
    ok(api.post(f"/api/v1/jobs/{stale['id']}/retry"))
    sound = ok(span.annotate(helpful=False, by="ana", headers={}))
    run_only(idle, [stale["id"], sound["id"]])
    assert api.job(stale)["error"]["error"] == "annotation_definition_not_found"
    assert span.values() == {("helpful", "ana"): False}
