"""Filling a queue, and working through it."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from app.db.dialect import Now
from app.queues.models import Assignment
from app.queues.service import ITEMS_PER_STEP
from tests.support.api import ok, refused
from tests.support.feedback import QUEUES, Span, define, item, send_batch


class Queue:
    """The routes of a new queue."""

    def __init__(self, api, spans=0, **fields):
        self.api, self.id = api, ok(api.post(QUEUES, json={"display_name": "Q", **fields}))["_id"]
        self.path = f"{QUEUES}/{self.id}"
        if spans:
            self.post("items", items=store_spans(api, spans)).raise_for_status()

    def get(self, action="", **params):
        return ok(self.api.get(f"{self.path}/{action}".removesuffix("/"), params=params))

    def post(self, action, **body):
        return self.api.post(f"{self.path}/{action}", json=body)

    def next(self, by):
        return ok(self.post("next", identity_id=by))

    def end(self, held, by, how="done"):
        return self.post(f"items/{held['_id']}/{how}", identity_id=by)

    def fill(self, limit=None, **wanted):
        return self.api.succeeded(self.post("fill", filter=wanted, limit=limit))["counts"]

    def span_ids(self, **filters):
        return [one["span_id"] for one in self.get("items", limit=200, **filters)["data"]]

    def let_holds_run_out(self, stack):
        holds = update(Assignment).filter_by(queue_id=int(self.id), turn="held")
        with stack.db.write() as session:
            session.execute(holds.values(held_until=Now(-1)))


def store_spans(api, count):
    named = [{"trace_id": f"t{number}", "span_id": str(number)} for number in range(count)]
    for start in range(0, count, 1000):
        spans = [ids | {"kind": "other"} for ids in named[start : start + 1000]]
        ok(api.post("/api/v1/spans", json={"items": spans}))
    return named


@pytest.mark.parametrize("needed", [1, 3])
def test_sixteen_racing_reviewers_do_each_item_as_often_as_asked_though_one_vanishes(
    stack, api, needed
):
    queue = Queue(api, 24, reviewers_per_item=needed)
    vanishing, *others = (stack.client(api.owner, "review", f"r{number}") for number in range(16))

    def work(reviewer):
        done = []
        while held := ok(reviewer.post(f"{queue.path}/next")):
            ok(reviewer.post(f"{queue.path}/items/{held['_id']}/done"), 204)
            done.append(held["span_id"])
        return done

    abandoned = ok(vanishing.post(f"{queue.path}/next"), 200)
    with ThreadPoolExecutor(len(others)) as pool:
        before = list(pool.map(work, others))
        assert queue.span_ids(done=False) == [abandoned["span_id"]]
        assert queue.get()["completed_at"] is None
        queue.let_holds_run_out(stack)
        after = list(pool.map(work, others))

    each = [early + late for early, late in zip(before, after, strict=True)]
    assert all(len(set(done)) == len(done) for done in each)
    assert Counter(span for done in each for span in done) == {str(n): needed for n in range(24)}
    too_late = vanishing.post(f"{queue.path}/items/{abandoned['_id']}/done")
    assert refused(too_late) == (409, "queue_item_taken")
    progress = queue.get("progress")
    assert (progress["done"], sum(r["done"] for r in progress["reviewers"])) == (24, 24 * needed)
    assert queue.get()["completed_at"]


def test_a_hold_is_one_item_and_a_skip_leaves_it_to_others(api):
    queue = Queue(api, 2)
    first = queue.next("ana")
    assert queue.next("ana")["_id"] == first["_id"]
    assert refused(queue.end(first, "bo")) == (409, "queue_item_taken")
    ok(queue.end(first, "ana", "skip"))
    second = queue.next("ana")
    for how in ("done", "done", "skip"):
        ok(queue.end(second, "ana", how))
    assert queue.next("ana") is None
    assert queue.next("bo")["_id"] == first["_id"]
    assert queue.get("progress")["reviewers"] == [{"identity_id": "ana", "done": 1, "skipped": 1}]


def test_a_late_reviewer_counts_if_nobody_took_over(stack, api):
    queue = Queue(api, 2)
    held = queue.next("ana"), queue.next("bo")
    queue.let_holds_run_out(stack)
    assert queue.next("cy")["_id"] == held[0]["_id"]
    ok(queue.end(held[1], "bo"))
    assert queue.next("ana") is None


def test_a_turn_needs_a_name_and_a_review_key_has_only_its_own(stack, api):
    queue, ana = Queue(api, 1), stack.client(api.owner, "review", "ana")
    assert refused(queue.post("next")) == (400, "reviewer_required")
    assert refused(ana.post(f"{queue.path}/next", json={"identity_id": "bo"})) == (403, "forbidden")


def test_more_reviewers_or_items_open_a_completed_queue_again(api):
    queue = Queue(api, 2)
    for _ in range(2):
        ok(queue.end(queue.next("ana"), "ana"))
    assert queue.next("bo") is None
    for needed, is_complete in [(2, False), (1, True), (2, False)]:
        changed = ok(api.patch(queue.path, json={"reviewers_per_item": needed}))
        assert bool(changed["completed_at"]) == is_complete
    assert (queue.next("ana"), queue.next("bo")["span_id"]) == (None, "0")
    ok(queue.post("items", items=[Span(api, "t", "new").send().ids]))
    assert queue.next("ana")["span_id"] == "new"


def test_progress_tells_agreement_and_a_changed_value_ends_a_dispute(stack, api):
    define(api)
    queue = Queue(api, 3, reviewers_per_item=2, human_review_ids=["rating", "defects", "note"])
    said = {
        "ana": [(1, ["rude", "long"]), (2, ["rude"]), (3, ["rude"])],
        "bo": [(1, ["long", "rude"]), (5, ["rude"])],
    }
    for by, answers in said.items():
        for rating, defects in answers:
            held = queue.next(by)
            span = Span(api, held["trace_id"], held["span_id"])
            ok(span.annotate(rating=rating, defects=defects, note=by, by=by))
            ok(queue.end(held, by))
    ok(Span(stack.client(api.owner, "feedback"), "t0", "0").annotate(rating=5, by="user"))

    progress = queue.get("progress")
    assert (progress["items"], progress["done"], progress["disputed"]) == (3, 2, 1)
    agreed = {one["key"]: (one["compared"], one["agreement"]) for one in progress["keys"]}
    assert agreed == {"rating": (2, 0.5), "defects": (2, 1), "note": (2, 0)}
    assert (queue.span_ids(disputed=True), queue.span_ids(disputed=False)) == (["1"], ["0", "2"])
    assert [one["disputed_keys"] for one in queue.get("items")["data"]] == [[], ["rating"], []]
    ok(Span(api, "t1", "1").annotate(rating=2, by="bo"))
    assert queue.span_ids(disputed=True) == []


def test_listed_items_show_the_start_of_the_question_unless_their_span_is_huge(api):
    queue = Queue(api)
    inputs = [[{"role": "user", "content": "Ação? " * 50}], "x" * 200_000, None]
    spans = [Span(api, "t", str(n)).send(input=one).ids for n, one in enumerate(inputs)]
    ok(queue.post("items", items=spans))
    previews = [one["input_preview"] for one in queue.get("items")["data"]]
    assert previews == [("Ação? " * 50)[:200], None, None]


def test_a_fill_takes_what_a_filter_finds_and_a_repeat_adds_nothing(api):
    define(api, "rating")
    store_spans(api, 6)
    send_batch(api, [item(number % 3 + 1, f"t{number}", str(number)) for number in range(6)])
    queue = Queue(api)
    assert queue.post("fill", filter={"key": "ratings"}).status_code == 400
    assert queue.fill(key="rating", value=1, since="2020-01-01")["added"] == 2
    assert queue.fill(3, key="rating", max="2") == {"matched": 3, "added": 2, "duplicates": 1}
    assert queue.fill(3, key="rating", max=2)["added"] == 0
    assert queue.span_ids() == ["3", "0", "4", "1"]
    assert refused(queue.post("fill", filter={"colour": "red"})) == (400, "invalid_request")

    export = api.get(f"{queue.path}/export").raise_for_status().text
    assert sorted(json.loads(row)["span_id"] for row in export.splitlines()) == [*"0134"]


def test_a_queue_longer_than_a_step_is_filled_and_deleted_whole(api):
    count = ITEMS_PER_STEP + 1
    named, queue = store_spans(api, count), Queue(api)
    assert len(ok(queue.post("items", items=named[:1000]))) == 1000
    assert queue.fill() == {"matched": count, "added": count - 1000, "duplicates": 1000}
    ok(api.delete(queue.path), 204)
    assert ok(api.get(QUEUES))["data"] == []


def test_an_unknown_span_adds_nothing_and_a_deleted_trace_leaves_every_queue(api):
    queue = Queue(api, 2)
    both = [Span(api, "t", "new").send().ids, {"trace_id": "t", "span_id": "unknown"}]
    assert refused(queue.post("items", items=both)) == (404, "span_not_found")
    held = queue.next("ana")
    ok(api.delete("/api/v1/traces/t0"))
    assert refused(queue.end(held, "ana")) == (404, "queue_item_not_found")
    assert (queue.span_ids(), queue.next("ana")["span_id"]) == (["1"], "1")
