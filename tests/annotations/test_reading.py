"""The list, the summary and reference pairs."""

import json
import sys

from app.accounts.service import find_caller
from app.annotations.exporting import reference_pairs
from tests.support.api import ok
from tests.support.feedback import Span, define, item, listed, send_batch

SUMMARY = "/api/v1/annotations/summary"


def on(day):
    return f"2024-05-{day:02}T23:30:00Z"


def counts(summary):
    return {one["value"]: one["count"] for one in summary["values"]}


def test_the_list_is_filtered_counted_and_paged(api, stack):
    define(api, "rating", "helpful")
    Span(api).send()
    items = [item(n, identity_id=f"r{n}", occurred_at=on(n // 2 + 1)) for n in range(1, 6)]
    send_batch(api, [*items, item(True, "late", key="helpful", identity_id="r1")])
    values = [one["value"] for one in api.everything("/api/v1/annotations", limit=1)]
    assert (values[0], sorted(values[1:3]), sorted(values[3:])) == (True, [4, 5], [1, 2, 3])
    for filters, total in [
        ({}, 6),
        ({"key": "rating"}, 5),
        ({"key": "mood"}, 0),
        ({"identity_id": "r1"}, 2),
        ({"pending": True}, 1),
        ({"pending": False, "identity_id": "r1"}, 1),
        ({"since": on(3)}, 3),
        ({"since": "2024-05-04T01:30:00+02:00", "key": "rating"}, 2),
    ]:
        page = listed(api, **filters)
        assert (page["total_count"], len(page["data"])) == (total, total), filters
    assert listed(stack.client())["total_count"] == 0


def test_the_summary_counts_what_stands_by_value_and_day(api):
    define(api, "rating", "defects", "note")
    Span(api).send()
    ratings = [("a", 1, 1), ("b", 4, 1), ("c", 4.0, 2), ("d", 2.5, 2)]
    send_batch(api, [item(v, identity_id=by, occurred_at=on(day)) for by, v, day in ratings])
    defects = [item(["rude", "long"], key="defects"), item(["rude"], "late", key="defects")]
    send_batch(api, [item(4, identity_id="a", occurred_at=on(2)), item("x", key="note"), *defects])
    rating, defects, note = ok(api.get(SUMMARY))["keys"]
    assert (rating["count"], counts(rating)) == (4, {2.5: 1, 4: 3})
    days = {day["day"]: counts(day) for day in rating["days"]}
    assert days == {"2024-05-01": {4: 1}, "2024-05-02": {2.5: 1, 4: 2}}
    assert (defects["count"], defects["pending"], counts(defects)) == (2, 1, {"long": 1, "rude": 2})
    assert (note["count"], note["values"]) == (1, [])
    [recent] = ok(api.get(SUMMARY, params={"key": "rating", "since": "2024-05-02"}))["keys"]
    assert recent["count"] == 3


def test_the_summary_keeps_whole_numbers_exact_and_rounds_fine_scores(api):
    definition = {"key": "score", "title": "Score", "type": "range", "min": 0, "max": 10_000}
    ok(api.post("/api/v1/annotation-definitions", json=definition))
    values = [1234, 1235, 0.12341, 0.12342]
    send_batch(api, [item(value, span_id=str(value), key="score") for value in values])
    assert counts(ok(api.get(SUMMARY))["keys"][0]) == {0.12: 2, 1234: 1, 1235: 1}


def test_the_summary_shows_the_largest_number_that_a_range_allows(api):
    most = sys.float_info.max
    definition = {"key": "score", "title": "Score", "type": "range", "min": 0, "max": most}
    ok(api.post("/api/v1/annotation-definitions", json=definition))
    send_batch(api, [item(value, span_id=str(value), key="score") for value in (1, most)])
    assert counts(ok(api.get(SUMMARY))["keys"][0]) == {1: 1, most: 1}


def test_the_summary_tells_how_often_each_evaluator_was_corrected(api):
    spans = [Span(api, "t", str(number)).send() for number in range(4)]
    parents = [ok(span.evaluate())["id"] for span in spans]
    ok(spans[0].evaluate(name="style"))
    for number, by in [(0, "ana"), (0, "bo"), (1, "ana")]:
        ok(spans[number].annotate({"parent_annotation_id": parents[number], "value": True}, by=by))
    ok(spans[1].remove(parent_annotation_ids=[parents[1]], by="ana"))
    assert ok(api.get(SUMMARY))["evaluators"] == [
        {"name": "judge", "evaluations": 4, "corrected": 1, "correction_rate": 0.25},
        {"name": "style", "evaluations": 1, "corrected": 0, "correction_rate": 0},
    ]


def test_each_correction_annotation_gives_a_reference_pair(api):
    define(api, "answer", "note")
    Span(api).send(input={"q": "Capital?"}, output="Rio\n")
    answers = [item(f"Brasília {n}", key="answer", identity_id=str(n)) for n in range(130)]
    send_batch(api, [*answers, item("no pair", key="note"), item("waits", "late", key="answer")])
    pairs = [json.loads(line) for line in api.get("/api/v1/reference-pairs").iter_lines()]
    assert pairs == [
        {"input": {"q": "Capital?"}, "original": "Rio\n", "corrected": f"Brasília {n}"}
        for n in range(130)
    ]


def test_many_corrections_of_a_long_span_are_not_held_together(api, stack):
    define(api, "answer")
    Span(api).send(input="x" * 100_000)
    send_batch(api, [item("y", key="answer", identity_id=str(n)) for n in range(20)])
    with stack.db.read() as session:
        owner_id = find_caller(session, api.key).owner_id
    pieces = list(reference_pairs(stack.db, owner_id))
    assert b"".join(pieces).count(b"\n") == 20
    assert max(map(len, pieces)) < 400_000
