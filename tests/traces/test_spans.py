import pytest

from tests.support.api import ok, refused
from tests.support.feedback import Span, define, item, listed, send_batch

SPANS = "/api/v1/spans"
ODD_IDS = ["a/b", "Ação 文", "x" * 256, "50%25?#", " padded ", "a//b", "annotation", "a\nb"]


def test_missing_ids_are_made_and_come_back_in_body_and_headers(api):
    response = api.post(SPANS, json={"kind": "responses", "input": {"q": "hi"}, "output": "olá"})
    ids = ok(response, 201)["telemetry"]
    assert (response.headers["X-Trace-Id"], response.headers["X-Span-Id"]) == tuple(ids.values())
    span = Span(api, **ids).read()
    assert (span["kind"], span["input"], span["output"]) == ("responses", {"q": "hi"}, "olá")
    assert (span["log_id"], span["annotations"], span["evaluations"]) == (None, [], [])


def test_sending_a_span_again_changes_nothing(api):
    span = Span(api).send(output="first")
    ok(api.post(SPANS, json={**span.ids, "kind": "other", "output": "second"}), 200)
    assert [one["output"] for one in api.everything(SPANS)] == ["first"]


def test_ids_of_any_shape_can_be_read_evaluated_annotated_and_deleted(api):
    define(api, "rating")
    for odd in ODD_IDS:
        span = Span(api, odd, odd).send()
        ok(span.evaluate(), 201)
        ok(span.annotate(rating=2))
        assert span.read()["trace_id"] == odd
        assert span.values() == {("rating", None): 2}
        ok(api.delete(span.path.partition("/spans/")[0]), 204)


def test_ids_are_compared_exactly(api):
    Span(api, "Trace", "é").send()
    for other in (Span(api, "trace", "é"), Span(api, "Trace", "e\u0301")):
        assert refused(api.get(other.path)) == (404, "span_not_found")


def test_ids_that_no_url_could_address_are_refused(api):
    for bad in ["", "x" * 257, "/a", "a/", "a/spans/b", "a\0"]:
        for field in ("trace_id", "span_id"):
            response = api.post(SPANS, json={"kind": "other", field: bad})
            assert refused(response) == (400, "invalid_request")


def test_every_kind_of_span_can_be_annotated_and_listed_by_kind(api):
    define(api, "helpful")
    for kind in ["chat_completion", "responses", "deployment", "retrieval", "other"]:
        ok(Span(api, "t", kind).send(kind).annotate(helpful=True))
        [span] = api.everything(SPANS, kind=kind)
        assert (span["span_id"], span["annotations"][0]["value"]) == (kind, True)
    assert refused(api.post(SPANS, json={"kind": "tool"})) == (400, "invalid_request")


def test_spans_are_listed_newest_first_in_pages_and_by_trace(api):
    for number in range(5):
        Span(api, f"t{number % 2}", str(number)).send()
    assert [span["span_id"] for span in api.everything(SPANS, limit=2)] == list("43210")
    assert [span["span_id"] for span in api.everything(SPANS, trace_id="t1")] == list("31")


def test_a_nul_in_the_content_is_kept(api):
    span = Span(api).send(input="a\0b", attributes={"k\0": [1, None]}).read()
    assert (span["input"], span["attributes"]) == ("a\0b", {"k\0": [1, None]})


def test_only_a_deployment_span_has_a_log_which_shows_its_annotations(api):
    define(api, "rating")
    Span(api, "t", "chat").send()
    span = Span(api).send("deployment")
    ok(span.annotate(rating=5))
    [log] = api.everything("/api/v1/logs")
    assert log["id"] == span.read()["log_id"]
    assert log["annotations"] == span.read()["annotations"] != []
    assert ok(api.get(f"/api/v1/logs/{log['id']}")) == log


def test_deleting_a_trace_removes_all_that_belongs_to_it_and_nothing_else(api):
    define(api, "rating")
    span, other = Span(api).send("deployment"), Span(api, "other").send()
    ok(span.annotate({"parent_annotation_id": ok(span.evaluate())["id"], "value": True}, rating=1))
    ok(other.annotate(rating=2))
    ok(api.delete("/api/v1/traces/t"), 204)
    assert refused(api.get(span.path)) == (404, "span_not_found")
    assert api.everything("/api/v1/logs") == []
    assert (listed(api)["total_count"], listed(api)["data"][0]["value"]) == (1, 2)
    assert refused(api.delete("/api/v1/traces/t"))[0] == 404
    assert (span.send().values(), span.read()["evaluations"]) == ({}, [])
    ok(span.annotate(rating=3))
    assert span.values() == {("rating", None): 3}


def test_deleting_a_trace_removes_annotations_that_wait_for_its_spans(api):
    define(api, "rating")
    send_batch(api, [item(4)])
    ok(api.delete("/api/v1/traces/t"), 204)
    assert (listed(api)["total_count"], Span(api).send().values()) == (0, {})


def test_another_owner_sees_nothing_and_may_use_the_same_ids(api, stack):
    span, stranger = Span(api).send("deployment", output="ours"), stack.client()
    log = f"/api/v1/logs/{span.read()['log_id']}"
    for response in [stranger.get(span.path), stranger.get(log), Span(stranger).evaluate()]:
        assert refused(response)[0] == 404
    assert refused(stranger.delete("/api/v1/traces/t"))[0] == 404
    assert Span(stranger).send(output="theirs").read()["output"] == "theirs"
    assert span.read()["output"] == "ours"


def test_a_feedback_key_sends_but_cannot_read_define_or_delete(api, stack):
    define(api, "rating")
    sender = stack.client(api.owner, "feedback")
    span = Span(sender).send()
    ok(span.evaluate())
    sender.succeeded(span.annotate(rating=3))
    for path in ["spans", "logs", "annotations", "annotations/summary", "reference-pairs"]:
        assert refused(sender.get(f"/api/v1/{path}")) == (403, "forbidden")
    assert refused(sender.delete("/api/v1/traces/t"))[0] == 403
    assert refused(sender.delete("/api/v1/annotation-definitions/rating"))[0] == 403
    assert refused(Span(stack.client(api.owner, "read")).annotate(rating=1))[0] == 403


def test_the_same_evaluator_output_again_has_the_same_id(api):
    span = Span(api).send()
    first = ok(span.evaluate(4, "number", explanation="close"), 201)
    assert ok(span.evaluate(4.0, "number", explanation="close"), 200) == first
    assert ok(span.evaluate(3, "number"), 201)["id"] != first["id"]
    assert [one["effective_value"] for one in span.read()["evaluations"]] == [4, 3]


@pytest.mark.parametrize(
    ("value", "output_type", "fields"),
    [(1, "boolean", {}), ("4", "number", {}), ("c", "categorical", {"options": ["a", "b"]})],
)
def test_an_evaluator_output_must_have_its_type(api, value, output_type, fields):
    response = Span(api).send().evaluate(value, output_type, **fields)
    assert refused(response) == (400, "invalid_annotation_value")
