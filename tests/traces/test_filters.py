import time

import pytest

from tests.support.api import ok, refused
from tests.support.feedback import Span, define, item, send_batch

SPANS = "/api/v1/spans"
LONG = "".join(chr(0x4E00 + 7 * n) for n in range(600))  # too long for an index


def send(api, **by_id):
    items = [{"trace_id": "t", "span_id": name, "kind": "other"} | by_id[name] for name in by_id]
    return ok(api.post(SPANS, json={"items": items}), 200)["data"]


def found(api, path=SPANS, **filters):
    """In pages of two, so that every filter's cursor is used."""
    return "".join(span["span_id"] for span in api.everything(path, limit=2, **filters))


def test_spans_and_logs_are_found_by_each_field_and_by_several(api, stack):
    call = {"model": "small", "user_id": "ana", "session_id": "s1", "name": "chat"}
    send(
        api,
        a=call,
        b=call | {"kind": "deployment", "error": "Timed out"},
        c=call | {"user_id": "bo", "status": "error"},
        d={"attributes": {"user.id": 7, "gen_ai.request.model": "small"}, "kind": "deployment"},
        e={"name": LONG, "error": LONG, "model": "smaller"},
    )
    send(stack.client(), z=call | {"error": "Timed out"})
    for filters, expected in [
        ({"model": "small"}, "dcba"),
        ({"user_id": "ana"}, "ba"),
        ({"user_id": "7"}, "d"),
        ({"session_id": "s1"}, "cba"),
        ({"name": "chat"}, "cba"),
        ({"name": LONG}, "e"),
        ({"status": "ok"}, "da"),
        ({"status": "error"}, "ecb"),
        ({"error": "Timed out"}, "b"),
        ({"error": LONG}, "e"),
        ({"model": "small", "status": "ok", "user_id": "ana"}, "a"),
        ({"trace_id": "t", "status": "error", "model": "small"}, "cb"),
        ({"model": "Small"}, ""),
    ]:
        assert found(api, **filters) == expected, filters
    assert found(api, "/api/v1/logs", model="small") == "db"
    assert found(api, "/api/v1/logs", status="error") == "b"


def test_a_period_has_its_start_and_not_its_end(api):
    times = {}
    for name in "abcd":
        times[name] = Span(api, "t", name).send(model="m").read()["created_at"]
        time.sleep(0.002)  # SQLite's clock counts milliseconds
    for more in ({}, {"model": "m"}, {"trace_id": "t"}):
        assert found(api, since=times["b"], **more) == "dcb"
        assert found(api, since=times["b"], until=times["d"], **more) == "cb"
        assert found(api, since="2999-01-01T00:00:00Z", **more) == ""
        assert found(api, until="2999-01-01", **more) == "dcba"


def test_q_is_a_literal_part_of_a_payload_or_an_id(api):
    turns = [{"role": "system", "content": "Sé BREVE"}, {"role": "user", "content": "Hi"}]
    send(
        api,
        a={"input": turns},
        b={"output": 'He said "50%_off*"\next in C:\\new', "trace_id": "Order-9"},
        c={"input": {"order": 4711}, "output": "ΟΔΟΣ"},
        d={},
    )
    for q, expected in {
        "sÉ breve": "a",
        '"50%_OFF*"\ne': "b",
        ":\\new": "b",
        "order-9": "b",
        "471": "c",
        "οδος": "c",
        "5_%": "",
        "next": "",  # though its JSON has \next
        "content": "",
        "null": "",
    }.items():
        assert found(api, q=q) == expected, q


def test_spans_are_found_by_an_annotation_in_their_own_order(api, stack):
    define(api)
    send(api, a={"user_id": "ana"}, b={"model": "m"}, c={"model": "m", "user_id": "ana"}, d={})
    old = {"occurred_at": "2020-01-01T00:00:00Z"}
    values = [
        item(1, span_id="e"),  # before its span
        item(5, span_id="d"),
        item(2, span_id="c", **old),
        item(1, span_id="a"),
        item(1, span_id="a", identity_id="bo"),
        item(2.5, span_id="a", identity_id="cy"),
        item(1, span_id="never"),
        item(["rude", "long"], span_id="b", key="defects"),
        item(["long"], span_id="c", key="defects"),
        item(False, span_id="b", key="helpful"),
        item(LONG, span_id="b", key="note"),
        item("4", span_id="d", key="note"),
    ]
    send_batch(api, values)
    send(api, e={})
    for filters, expected in [
        ({"key": "rating"}, "edca"),
        ({"key": "rating", "value": "1.0"}, "ea"),
        ({"key": "rating", "max": 2}, "eca"),
        ({"key": "rating", "min": 1.5, "max": 3}, "ca"),
        ({"key": "rating", "max": 2, "model": "m"}, "c"),
        ({"key": "rating", "value": 1, "user_id": "ana"}, "a"),
        ({"key": "rating", "annotated_until": "2021-01-01"}, "c"),
        ({"key": "rating", "annotated_since": "2021-01-01", "max": 2}, "ea"),
        ({"key": "defects", "value": "long"}, "cb"),
        ({"key": "defects", "value": "rude"}, "b"),
        ({"key": "helpful", "value": "false"}, "b"),
        ({"key": "helpful", "value": "true"}, ""),
        ({"key": "helpful", "value": "False"}, "b"),
        ({"key": "helpful", "value": "No"}, "b"),
        ({"key": "note", "value": LONG}, "b"),
        ({"key": "note", "min": 0}, ""),
    ]:
        assert found(api, **filters) == expected, filters
    define(other := stack.client(), "rating")
    assert found(other, key="rating") == ""
    misspelt = other.get("/api/v1/spans", params={"key": "ratings"})
    assert misspelt.json()["message"].endswith("Use one of: rating.")
    ok(Span(api, "t", "d").remove(keys=["rating"]))
    assert found(api, key="rating") == "eca"


def test_a_key_with_many_distinct_values_is_filtered_too(api):
    define(api, "rating")
    send(api, **{f"{n} ": {} for n in range(80)})
    send_batch(api, [item(1 + n / 100, span_id=f"{n} ") for n in range(80)])
    assert found(api, key="rating", min=1.77) == "79 78 77 "
    assert found(api, key="rating", value=1.5) == "50 "


@pytest.mark.parametrize("filters", [{"value": 1}, {"min": 1}, {"status": "bad"}, {"q": "a\0"}])
def test_a_filter_that_cannot_be_meant_is_refused(shared_stack, filters):
    api = shared_stack("sqlite").client()
    assert refused(api.get(SPANS, params=filters)) == (400, "invalid_request")


def test_a_page_of_large_spans_ends_early_and_loses_none(api):
    many_values = [{}] * 30_000 + ["x" * 800_000]
    send(api, **{name: {"input": many_values} for name in "abc"})
    page = ok(api.get(SPANS))
    assert [span["input"] for span in page["data"]] == [many_values] * 2
    assert found(api) == "cba"


def test_a_list_of_spans_is_stored_whole_or_not_at_all(api):
    receipts = send(api, a={"kind": "deployment"}, b={})
    assert [bool(one["log_id"]) for one in receipts] == [True, False]
    assert send(api, a={}, b={}) == receipts
    bad = {"items": [{"kind": "other"}, {"kind": "other", "status": "ok", "error": "No"}]}
    assert refused(api.post(SPANS, json=bad)) == (400, "invalid_request")
    assert found(api) == "ba"


def test_the_command_lists_what_matches(shared_stack):
    stack = shared_stack("sqlite")
    api = stack.client()
    send(api, a={"input": "Hi\x1b[2J", "error": "Timed out"}, b={"input": "Hi", "output": "Hello"})
    done = stack.run("spans", "-q", "hi", "--status", "error", "--since", "2020-01-01", api=api)
    assert done.stdout.splitlines()[1:] == [r"t      a     other  Hi\x1b[2J  Error: Timed out"]
