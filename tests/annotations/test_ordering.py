"""Whatever order workers run jobs in, and however often, the same values stand."""

from collections import Counter
from itertools import permutations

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

SPAN_IDS = ["a", "b"]

slots = st.sampled_from([("a", "ana"), ("a", None), ("b", "ana")])
values = st.none() | st.integers(1, 5)  # None removes
days = st.none() | st.integers(1, 3)
sources = st.sampled_from(["app", "reviewer"])
batches = st.lists(st.tuples(slots, values, days), min_size=1, max_size=3)
requests = st.one_of(
    st.tuples(sources, st.just("one"), st.tuples(st.tuples(slots, values, st.none()))),
    st.tuples(sources, st.just("batch"), batches),
    st.tuples(
        st.just("reviewer"), st.just("everyone"), st.tuples(st.tuples(slots, st.none(), st.none()))
    ),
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
        return ok(span.remove(by, {}, keys=["rating"], all_reviewers=route != "one"))["id"]
    return ok(span.annotate(rating=value, by=by, headers={}))["id"]


def expected(sent):
    """Apply the writes one by one, by day and then as they were sent."""
    writes = [(source, route, *write) for source, route, writes in sent for write in writes]
    state = {}
    for source, route, slot, value, _ in sorted(writes, key=lambda write: write[-1] or 99):
        if route == "everyone":
            state = {other: kept for other, kept in state.items() if other[0] != slot[0]}
        elif source == "reviewer" or state.get(slot, (None, "app"))[1] == "app":
            state[slot] = value, source
            if value is None:
                del state[slot]
    return state


@settings(max_examples=30)
@given(sent=st.lists(requests, min_size=3, max_size=7), data=st.data())
def test_any_order_with_repeats_ends_in_the_same_state(idle, sent, data):
    with idle.client() as api, idle.client(api.owner, "feedback") as app:
        define(api, "rating")
        job_ids = [submit(app if source == "app" else api, *rest) for source, *rest in sent]
        places = range(len(sent))
        repeats = data.draw(st.lists(st.lists(st.sampled_from(places), min_size=1), max_size=3))
        for turn in data.draw(st.permutations([*([n] for n in places), *repeats, *SPAN_IDS])):
            if turn in SPAN_IDS:
                Span(api, "t", turn).send()
            else:
                run_only(idle, [job_ids[place] for place in turn])

        state, page = expected(sent), listed(api, pending=False)
        shown = {(a["span_id"], a["identity_id"]): (a["value"], a["source"]) for a in page["data"]}
        assert shown == state
        assert page["total_count"] == len(page["data"]) == len(state)
        [summary] = ok(api.get("/api/v1/annotations/summary"))["keys"]
        counted = Counter(value for value, _ in state.values())
        assert {one["value"]: one["count"] for one in summary["values"]} == counted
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


@pytest.mark.parametrize("removal", ["one", "everyone"])
def test_an_apps_value_after_a_reviewers_removal_stands_in_every_order(idle, removal):
    for order in permutations(range(3)):
        with idle.client() as api, idle.client(api.owner, "feedback") as app:
            define(api, "rating")
            sent = [(api, "one", 1), (api, removal, None), (app, "one", 5)]
            job_ids = [submit(by, route, [(("a", "ana"), v, None)]) for by, route, v in sent]
            for place in order:
                run_only(idle, [job_ids[place]])
            assert [(one["value"], one["source"]) for one in listed(api)["data"]] == [(5, "app")]


@pytest.mark.parametrize("route", ["one", "batch"])
@pytest.mark.parametrize("has_span", [True, False])
def test_a_queued_annotation_does_not_outlive_its_deleted_trace(idle, route, has_span):
    api = idle.client()
    define(api, "rating")
    if has_span:
        Span(api, "t", "a").send()
    job = {"id": submit(api, route, [(("a", None), 3, None)])}
    ok(api.delete("/api/v1/traces/t"), 204)
    run_only(idle, [job["id"]])
    assert api.job(job)["counts"] == {"rows": 1, "applied": 0, "pending": 0, "rejected": 1}
    assert [(one["line"], one["error"]) for one in api.rejects(job)] == [(1, "trace_deleted")]
    assert listed(api)["total_count"] == 0
    assert refused(api.delete("/api/v1/traces/t")) == (404, "trace_not_found")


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
