"""`/v2/traces/…/annotation`."""

import pytest

from tests.support.api import ok, refused
from tests.support.feedback import WAIT, Span, define, listed

STRICT = {"Prefer": "handling=strict"}
INVALID = (400, "invalid_annotation_value")


@pytest.fixture
def span(api):
    define(api)
    return Span(api).send()


def test_the_answer_is_200_with_the_queued_job(api, span):
    response = span.annotate(rating=4, headers={})
    job = ok(response, 200)
    assert (job["status"], response.headers["Location"]) == ("queued", f"/api/v1/jobs/{job['id']}")
    assert api.succeeded(job)["counts"] == {"rows": 1, "applied": 1, "pending": 0, "rejected": 0}


def test_each_type_reads_back_in_its_one_form(span):
    long = "ç" * 2999 + "\0"
    sent = {"verdict": ["bad"], "defects": ["rude", "wrong"], "helpful": False, "note": long}
    ok(span.annotate(rating=4.0, answer="", **sent))
    values = {key: value for (key, _), value in span.values().items()}
    assert values == sent | {"verdict": "bad", "rating": 4, "answer": ""}
    assert type(values["rating"]) is int


def test_a_value_outside_its_type_is_refused_with_what_is_allowed(api, span):
    cases = {
        "rating": ([True, "4", 0.99, 6, None, [4], 10**400], "from 1 to 5"),
        "verdict": (["Good", ["good", "bad"], [], 1, {}], '["good","bad"]'),
        "defects": ([[], "rude", ["rude", "late"], [["rude"]]], '["wrong","rude","long"]'),
        "helpful": ([1, "true"], "true or false"),
        "note": (["x" * 3001, 4, ["x"]], "3,000 characters"),
    }
    for key, (values, allowed) in cases.items():
        for value in values:
            response = span.annotate(**{key: value})
            assert refused(response) == INVALID, (key, value)
            assert allowed in response.json()["message"]
    assert api.everything("/api/v1/jobs") == []


def test_repeated_options_count_once_up_to_a_limit(span):
    ok(span.annotate(defects=["rude", "long"] * 500))
    assert span.values() == {("defects", None): ["rude", "long"]}
    response = span.annotate(defects=["rude"] * 1001)
    assert refused(response) == INVALID
    assert "limit of 1,000" in response.json()["message"]


def test_a_bad_shape_is_refused(span):
    rating, parent = {"key": "rating", "value": 1}, {"parent_annotation_id": "p", "value": 1}
    for entries in (
        [],
        [rating] * 11,
        [rating | parent],
        [rating | {"colour": "red"}],
        [{"key": "rating"}],
        [parent | {"explanation": "x" * 3001}],
    ):
        assert refused(span.annotate(*entries)) == (400, "invalid_request")
    for fields in ({}, {"keys": ["rating"] * 11}, {"parent_annotation_ids": ["p"] * 11}):
        assert refused(span.remove(**fields)) == (400, "invalid_request")


def test_one_bad_entry_refuses_the_whole_request(api, span):
    response = span.annotate(rating=3, mood="fine")
    assert refused(response) == (404, "annotation_definition_not_found")
    assert 'The human review with key "mood" was not found' in response.json()["message"]
    assert api.everything("/api/v1/jobs") == []


def test_each_reviewer_has_one_value_for_a_key(span):
    for by, rating in [(None, 1), ("ana", 2), ("bo", 3), ("ana", 4), (None, 5)]:
        ok(span.annotate(rating=rating, by=by))
    assert span.values() == {("rating", None): 5, ("rating", "ana"): 4, ("rating", "bo"): 3}


def test_a_retry_under_its_key_does_not_overwrite_a_newer_value(span):
    keyed = WAIT | {"Idempotency-Key": "first"}
    first = ok(span.annotate(rating=1, headers=keyed))
    ok(span.annotate(rating=5))
    assert ok(span.annotate(rating=1, headers=keyed))["id"] == first["id"]
    assert refused(span.annotate(rating=2, headers=keyed)) == (409, "idempotency_conflict")
    assert span.values() == {("rating", None): 5}


def test_a_removal_takes_one_reviewers_values_or_everyones(span):
    for by in (None, "ana", "bo"):
        ok(span.annotate(rating=1, by=by))
    ok(span.annotate(helpful=True, by="ana"))
    ok(span.remove(keys=["rating"]), 200)
    assert set(span.values()) == {("rating", "ana"), ("rating", "bo"), ("helpful", "ana")}
    ok(span.remove(keys=["rating"], all_reviewers=True))
    assert set(span.values()) == {("helpful", "ana")}
    ok(span.annotate(rating=2, by="bo"))
    assert span.values()["rating", "bo"] == 2


def test_removing_what_is_not_there_succeeds(api, span):
    api.succeeded(span.remove(keys=["note"], by="nobody"))
    assert listed(api) == {"data": [], "next_cursor": None, "total_count": 0}


def test_a_correction_stands_beside_the_original(span):
    parent = ok(span.evaluate("b", "categorical", options=["a", "b", "c"]))["id"]
    correct = {"parent_annotation_id": parent}
    ok(span.annotate(correct | {"value": "a", "explanation": "misread"}, by="ana"))
    ok(span.annotate(correct | {"value": "c"}, by="bo"))
    [shown] = span.read()["evaluations"]
    assert (shown["value"], shown["effective_value"], span.values()) == ("b", "c", {})
    told = [(one["value"], one["explanation"], one["identity_id"]) for one in shown["corrections"]]
    assert told == [("a", "misread", "ana"), ("c", None, "bo")]
    for by, effective in [("bo", "a"), ("ana", "b")]:
        ok(span.remove(parent_annotation_ids=[parent], by=by))
        assert span.read()["evaluations"][0]["effective_value"] == effective


def test_a_correction_has_its_evaluators_type_and_span(api, span):
    correction = {"parent_annotation_id": ok(span.evaluate())["id"], "value": True}
    assert refused(span.annotate(correction | {"value": "yes"})) == INVALID
    unknown = correction | {"parent_annotation_id": "nothing"}
    for response in (span.annotate(unknown), Span(api, "t", "other").send().annotate(correction)):
        assert refused(response) == (404, "parent_annotation_not_found")


def test_another_owners_evaluation_cannot_be_corrected_from_a_span_with_its_ids(stack, span):
    correction = {"parent_annotation_id": ok(span.evaluate())["id"], "value": True}
    twin = Span(stack.client()).send()
    ok(twin.evaluate())
    assert refused(twin.annotate(correction)) == (404, "parent_annotation_not_found")


def test_an_unknown_span_is_waited_for_unless_the_client_is_strict(api, span):
    late = Span(api, "t", "late")
    assert refused(late.annotate(rating=3, headers=STRICT)) == (404, "span_not_found")
    assert ok(late.annotate(rating=3))["counts"]["pending"] == 1
    assert [one["span_id"] for one in listed(api, pending=True)["data"]] == ["late"]
    assert late.send().values() == {("rating", None): 3}
    assert [listed(api, pending=waits)["total_count"] for waits in (True, False)] == [0, 1]


def test_nothing_waits_for_an_id_that_no_span_can_have(api, span):
    response = Span(api, "x" * 257).annotate(rating=3)
    assert refused(response) == (400, "invalid_request")
