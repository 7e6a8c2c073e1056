import gzip
import json
from datetime import UTC, datetime

import pytest

from tests.support.api import ok, refused
from tests.support.feedback import BATCHES, Span, as_lines, define, item, listed, send_batch


@pytest.fixture
def span(api):
    define(api, "rating", "note")
    return Span(api).send()


def at(day):
    return {"occurred_at": f"2024-05-{day:02}T12:00:00Z"}


def removal(**more):
    return {"trace_id": "t", "span_id": "s", "key": "rating", "remove": True, **more}


def test_every_item_is_applied_pending_or_rejected_with_its_place(api, span):
    correction = {**span.ids, "parent_annotation_id": ok(span.evaluate())["id"], "value": True}
    items = [item(2), item(9), item(3, "late"), item(1, key="mood"), "text", correction]
    job = api.succeeded(ok(api.post(BATCHES, json={"items": items}), 202))
    assert job["counts"] == {"rows": 6, "applied": 2, "pending": 1, "rejected": 3}
    assert [(reject["line"], reject["error"]) for reject in api.rejects(job)] == [
        (2, "invalid_annotation_value"),
        (4, "annotation_definition_not_found"),
        (5, "invalid_request"),
    ]
    assert span.read()["evaluations"][0]["effective_value"] is True
    assert Span(api, "late").send().values() == {("rating", None): 3}


def test_a_broken_line_costs_only_itself(api, span):
    good = as_lines([item(5)]).encode()
    body = b'{"cut\n\n' + b"[" * 100 + b'\n{"key": "\xe7"}\n' + good + good[:-9]
    job = api.succeeded(api.post(BATCHES, content=body))
    rejects = api.rejects(job)
    assert [(reject["line"], reject["error"]) for reject in rejects] == [
        (1, "malformed_json"),
        (3, "json_too_deep"),
        (4, "malformed_json"),
        (6, "malformed_json"),
    ]
    assert "UTF-8" in rejects[2]["message"]
    assert span.values() == {("rating", None): 5}


def test_a_batch_reads_the_same_however_it_was_saved(api, span):
    items = [item("ação\u2028x", key="note", identity_id="ana"), item(0)]
    lines = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in items)
    for sent in (
        {"content": lines.rstrip()},
        {"content": lines.replace("\n", "\r\n").encode("utf-8-sig")},
        {"content": lines.encode("utf-16")},
        {"content": gzip.compress(lines.encode())},
        {"content": json.dumps({"items": items}, indent=2)},
        {"content": json.dumps(items)},
        {"files": {"file": lines.encode()}},
    ):
        job = api.succeeded(api.post(BATCHES, **sent))
        assert (job["counts"]["applied"], [r["line"] for r in api.rejects(job)]) == (1, [2])
        assert span.values() == {("note", "ana"): "ação\u2028x"}


def test_what_is_no_batch_is_refused_at_once(api):
    for body in ("", '{"items": []}', '{"items": [{}], "more": 1}', '{"items": 3}'):
        assert refused(api.post(BATCHES, content=body)) == (400, "invalid_request")
    for body in ('{"items": [{', "key,value\nrating,4\n"):
        assert refused(api.post(BATCHES, content=body)) == (400, "malformed_json")


def test_lines_may_be_longer_than_a_json_request_but_a_list_may_not(api, span):
    items = [item("x" * 3000, span_id=str(number), key="note") for number in range(5600)]
    assert refused(api.post(BATCHES, json={"items": items})) == (413, "too_large")
    job = api.succeeded(api.post(BATCHES, content=as_lines([*items, item(0)])))
    assert job["counts"] == {"rows": 5601, "applied": 0, "pending": 5600, "rejected": 1}
    assert [reject["line"] for reject in api.rejects(job)] == [5601]
    assert listed(api)["total_count"] == 5600


def test_the_latest_occurred_at_wins_and_then_the_later_accepted(api, span):
    for items, expected in [
        ([item(2, **at(9)), item(1, **at(8))], 2),
        ([item(3, **at(7)), removal(**at(8))], 2),
        ([item(4, **at(9)), item(5, **at(9))], 5),
        ([removal(**at(11))], None),
        ([item(1, **at(10))], None),
        ([item(1)], 1),
    ]:
        send_batch(api, items)
        assert span.values().get(("rating", None)) == expected


def test_a_time_in_the_future_counts_as_when_it_was_accepted(api, span):
    send_batch(api, [item(1, occurred_at="2999-01-01T00:00:00+02:00")])
    assert datetime.fromisoformat(listed(api)["data"][0]["occurred_at"]) <= datetime.now(UTC)
    ok(span.annotate(rating=2))
    assert span.values() == {("rating", None): 2}


def test_a_repeat_is_a_new_write_unless_it_has_a_key_or_a_time(api, span):
    keyed = {"Idempotency-Key": "once"}
    send_batch(api, [item(1)], **keyed)
    ok(span.annotate(rating=2))
    send_batch(api, [item(1)], **keyed)
    send_batch(api, [item(1, **at(1))])
    assert span.values() == {("rating", None): 2}
    send_batch(api, [item(1)])
    assert (span.values(), listed(api)["total_count"]) == ({("rating", None): 1}, 1)


def test_an_item_of_a_bad_shape_is_a_reject(api, span):
    items = [
        removal(value=1),
        removal(remove=False),
        item(1, occurred_at="yesterday"),
        item(1, occurred_at="2024-05-01T12:00:00"),
        item(1, span_id="/s"),
        item(1, identity_id=7),
        item(1, parent_annotation_id="p"),
    ]
    assert send_batch(api, items)["counts"]["rejected"] == len(items)
