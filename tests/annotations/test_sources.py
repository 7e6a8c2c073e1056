"""Whose value an annotation is, and what an app may do to a reviewer's."""

import pytest

from app.traces.feedback import MOST_SHOWN
from tests.support.api import ok, refused
from tests.support.feedback import Span, define, item, listed, send_batch

FORBIDDEN = (403, "forbidden")


@pytest.fixture
def span(api):
    define(api)
    return Span(api).send()


@pytest.fixture
def from_app(stack, api):
    return Span(stack.client(api.owner, "feedback"))


def who_said(api, **filters):
    return {
        (one["identity_id"], one["source"]): one["value"] for one in listed(api, **filters)["data"]
    }


def test_an_app_neither_replaces_nor_removes_a_reviewers_value(api, span, from_app):
    ok(span.annotate(answer="Brasília", by="ana"))
    ok(from_app.annotate(answer="Spam", by="ana"))
    ok(from_app.remove(keys=["answer"], by="ana"))
    assert refused(from_app.remove(keys=["answer"], all_reviewers=True)) == FORBIDDEN
    posing = send_batch(
        from_app.api, [item("Spam", key="answer", identity_id="ana", source="reviewer")]
    )
    assert [reject["error"] for reject in api.rejects(posing)] == ["forbidden"]
    assert who_said(api) == {("ana", "reviewer"): "Brasília"}

    ok(span.remove(keys=["answer"], by="ana"))
    assert who_said(api) == {}
    ok(from_app.annotate(answer="Mine", by="ana"))
    assert who_said(api) == {("ana", "app"): "Mine"}


def test_an_app_replaces_a_value_of_unknown_source_unless_it_was_typed(api, span, from_app):
    parent = {"parent_annotation_id": ok(span.evaluate(1, "number"))["id"]}
    old = [item(1), item("Old", key="note"), item("Old", key="answer"), item(2, key=None, **parent)]
    send_batch(api, [one | {"source": "unknown"} for one in old])
    ok(from_app.annotate(parent | {"value": 3}, rating=5, note="New", answer="New"))
    assert span.values() == {("rating", None): 5, ("note", None): "Old", ("answer", None): "Old"}
    assert span.read()["evaluations"][0]["effective_value"] == 2


def test_a_named_key_annotates_as_its_name_and_a_review_key_as_nobody_else(stack, api, span):
    ana, lead = (
        Span(stack.client(api.owner, "review", "ana")),
        Span(stack.client(api.owner, name="lead")),
    )
    ok(ana.annotate(rating=1))
    ok(lead.annotate(rating=2))
    ok(lead.annotate(rating=3, by="bo"))
    assert refused(ana.annotate(rating=4, by="bo")) == FORBIDDEN
    assert refused(ana.remove(keys=["rating"], all_reviewers=True)) == FORBIDDEN
    tries = [
        item(4, identity_id="bo"),
        item(4, source="app"),
        item(5, identity_id=None, source="reviewer"),
    ]
    assert send_batch(ana.api, tries)["counts"]["rejected"] == 2
    send_batch(lead.api, [item(4, identity_id=None, source="app")])
    assert who_said(api) == {
        ("ana", "reviewer"): 5,
        ("lead", "reviewer"): 2,
        ("bo", "reviewer"): 3,
        (None, "app"): 4,
    }


def test_one_reviewers_request_is_no_repeat_of_anothers(stack, api, span):
    ana, bo = (Span(stack.client(api.owner, "review", name)) for name in ("ana", "bo"))
    keyed = {"Idempotency-Key": "t/s/rating"}
    ok(ana.annotate(rating=1, headers=keyed))
    assert refused(bo.annotate(rating=1, headers=keyed)) == (409, "idempotency_conflict")


def test_an_apps_request_does_not_stand_in_for_a_reviewers(span, from_app):
    keyed = {"Idempotency-Key": "t/s/rating"}
    ok(from_app.annotate(rating=1, by="ana", headers=keyed))
    repeat = span.annotate(rating=1, by="ana", headers=keyed)
    assert refused(repeat) == (409, "idempotency_conflict")


def test_only_another_effective_value_overrules_an_evaluator(api, span, from_app):
    parent = {"parent_annotation_id": ok(span.evaluate(True))["id"]}

    def corrected():
        return ok(api.get("/api/v1/annotations/summary"))["evaluators"][0]["corrected"]

    ok(span.annotate(parent | {"value": True}, by="ana"))
    ok(from_app.annotate(parent | {"value": False}, by="user"))
    assert (corrected(), span.read()["evaluations"][0]["effective_value"]) == (0, True)
    ok(span.annotate(parent | {"value": False}, by="bo"))
    assert corrected() == 1


def test_a_span_shows_a_bounded_number_of_values_and_reviewers_before_apps(api, span, from_app):
    ok(span.annotate(rating=1, note="Kept", by="ana"))
    send_batch(from_app.api, [item(5, identity_id=f"user-{n}") for n in range(MOST_SHOWN + 50)])
    values = span.values()
    assert (len(values), span.read()["annotation_count"]) == (MOST_SHOWN + 1, MOST_SHOWN + 52)
    assert {("rating", "ana"), ("note", "ana"), ("rating", f"user-{MOST_SHOWN + 49}")} <= {*values}
    assert len(api.everything("/api/v1/annotations", **span.ids)) == MOST_SHOWN + 52


def test_the_list_filters_by_value_range_source_and_time(api, span, from_app):
    days = [{"occurred_at": f"2024-05-0{n}T00:00:00Z", "identity_id": f"p{n}"} for n in range(1, 7)]
    said = [("rating", 1), ("rating", 4.5), ("defects", ["long", "rude"]), ("helpful", True)]
    said += [("note", "1"), ("note", '["rude"]')]
    send_batch(api, [item(v, key=key, **day) for (key, v), day in zip(said, days, strict=True)])
    ok(from_app.annotate(rating=2, by="p7"))
    for filters, people in [
        ({"value": "1"}, "15"),
        ({"value": "1.0", "key": "rating"}, "1"),
        ({"value": "rude"}, "3"),
        ({"value": "RUDE"}, ""),
        ({"value": "true"}, "4"),
        ({"min": 2}, "27"),
        ({"min": 1, "max": 2}, "17"),
        ({"source": "app"}, "7"),
        ({"since": "2024-05-02", "until": "2024-05-04"}, "23"),
        ({"trace_id": "other"}, ""),
    ]:
        page = listed(api, **filters)
        assert "".join(sorted(one["identity_id"][1] for one in page["data"])) == people, filters
        assert page["total_count"] == len(people)
