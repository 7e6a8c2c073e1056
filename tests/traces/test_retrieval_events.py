import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import StatusCode

from tests.support.api import ok
from tests.support.servers import eventually

PROBLEMS = "/api/v1/export-problems"
CHAT = {"openinference.span.kind": "LLM", "input.value": "Hello"}


def retriever(query, *texts):
    named = {f"retrieval.documents.{n}.document.content": t for n, t in enumerate(texts) if t}
    return {"openinference.span.kind": "RETRIEVER", "input.value": query} | named


def span(attributes, project="default", status=StatusCode.UNSET):
    """Made by the stock SDK, with its limits."""
    resource = Resource({"feedline.project": project} if project else {})
    tracer = TracerProvider(resource=resource, shutdown_on_exit=False).get_tracer("shop")
    with tracer.start_as_current_span("search", attributes=attributes) as made:
        made.set_status(status)
    return made


def send(api, *spans):
    """What the answer warns of. No span may be refused."""
    answer = api.post("/v1/traces", content=encode_spans(spans).SerializeToString())
    assert answer.status_code == 200, answer.text
    partial = ExportTraceServiceResponse.FromString(answer.content).partial_success
    assert partial.rejected_spans == 0
    return partial.error_message


def span_count(api):
    return len(api.everything("/api/v1/spans"))


def ranked(event):
    return [(result["rank"], result["text"]) for result in event["results"]]


@pytest.fixture
def events(api):
    path = f"{api.dataset}/retrieval-events"
    return lambda: api.everything(path)


def test_a_retriever_span_becomes_an_unreviewed_event_linked_to_it(api, stack, events):
    texts = [f"Passagem {n}" for n in range(12)]
    first = {"id": "a", "score": 0.5, "metadata": '{"page": 3}'}
    extras = {f"retrieval.documents.0.document.{name}": value for name, value in first.items()}
    sent = span(retriever("Ação?", *texts) | extras | {"embedding.model_name": "mini"})

    assert send(stack.client(api.owner, "feedback"), sent) == ""

    [event] = events()
    assert (event["state"], event["query"], event["model"]) == ("unreviewed", "Ação?", "mini")
    assert ranked(event) == list(enumerate(texts, 1))
    assert event["results"][0]["metadata"] == first | {"metadata": {"page": 3}}
    linked = ok(api.get(f"/api/v1/traces/{event['trace_id']}/spans/{event['span_id']}"))
    assert (linked["span_id"], linked["input"]) == (f"{sent.context.span_id:016x}", "Ação?")
    assert (api.pairs(), api.tags()) == ([], {})


def test_other_spans_give_no_event_and_no_warning(api, events):
    search = retriever("q", "a")
    assert send(api, span(CHAT), span(search, None), span(search, status=StatusCode.ERROR)) == ""
    assert (span_count(api), events()) == (3, [])


def test_a_span_gives_its_event_once(api, events):
    spans = [span(retriever(f"q{n}", "a")) for n in range(20)]
    with ThreadPoolExecutor(4) as senders:
        assert set(senders.map(lambda _: send(api, *spans, spans[0]), range(4))) == {""}
    first, *rest = events()
    assert len(rest) == 19

    ok(api.delete(f"{api.dataset}/retrieval-events/{first['event_id']}"))
    ok(api.delete(f"/api/v1/traces/{rest[0]['trace_id']}"))
    assert events() == rest
    assert (send(api, *spans), events()) == ("", rest)


def test_an_unknown_project_is_reported_and_the_spans_can_be_sent_again(api, stack, events):
    ok(stack.client().post("/api/v1/projects", json={"slug": "shop"}))
    spans = [span(retriever("q", "a"), name) for name in ("shop", "shop", "a\0b", 7, "default")]

    assert send(api, *spans).count("There is no such project") == 3
    assert (span_count(api), len(events())) == (5, 1)

    shop = ok(api.post("/api/v1/projects", json={"slug": "shop"}))["default_dataset_id"]
    assert "'shop'" not in send(api, *spans)
    path = f"/api/v1/projects/{api.owner}/shop/datasets/{shop}/retrieval-events"
    assert (len(api.everything(path)), len(events())) == (2, 1)


def test_a_wrong_project_is_logged_counted_and_listed_for_its_owner(api, stack):
    wrong = f"typo-{api.owner}"
    for _ in range(2):
        send(api, *[span(retriever("q", "a"), wrong) for _ in range(3)])

    [problem] = ok(api.get(PROBLEMS))["data"]
    assert (problem["cause"], problem["spans"]) == ("unknown_project", 6)
    assert wrong in problem["message"] and wrong in stack.log.read_text()
    eventually(lambda: 'otlp_problems_total{cause="unknown_project"}' in api.get("/metrics").text)
    stranger = stack.client()
    assert ok(stranger.get(PROBLEMS))["data"] == []
    ok(stranger.delete(PROBLEMS), 204)
    assert ok(api.get(PROBLEMS))["data"] == [problem]
    ok(api.delete(PROBLEMS), 204)
    assert ok(api.get(PROBLEMS))["data"] == []


def test_an_archived_dataset_is_reported(api, events):
    ok(api.post(f"{api.dataset}/archive"))
    assert "is archived" in send(api, span(retriever("q", "a")), span(CHAT))
    assert (span_count(api), events()) == (2, [])


def test_a_span_that_gives_no_event_is_reported_and_costs_the_others_nothing(api, events):
    causes = [
        (retriever(" ", "a"), "no query"),
        (retriever("__REDACTED__", "a"), "no query"),
        (retriever(7, "a"), "no query"),
        (
            {f"retrieval.documents.{n}.document.id": n for n in range(200)},
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
        ),
        (retriever("q") | {"retrieval.documents.0.document.id": "a"}, "document.content"),
        (retriever("q") | {"gen_ai.retrieval.documents": '[{"content": "cut'}, "cut short"),
        (retriever("q") | {"output.value": "__REDACTED__"}, "not recorded"),
        (
            {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "q"},
            "not recorded",
        ),
        (retriever("q", "a\0"), "NUL"),
        (retriever("q", "a" * 262_145), "FEEDLINE_MAX_TEXT_CHARS"),
    ]
    for attributes, cause in causes:
        bad = span(attributes)
        warning = send(api, bad, span(retriever("good", "a")))
        assert f"{bad.context.span_id:016x}" in warning and cause in warning
    assert [event["query"] for event in events()] == ["good"] * len(causes)
    assert span_count(api) == 2 * len(causes)


def test_documents_that_are_left_out_are_reported_and_the_rest_keep_their_ranks(api, events):
    assert "2 of its 3 documents" in send(api, span(retriever("gap", "a", None, "c")))
    assert "first 100 documents" in send(api, span(retriever("many", *["a"] * 101)))
    by_query = {event["query"]: ranked(event) for event in events()}
    assert by_query == {"gap": [(1, "a"), (3, "c")], "many": [(n + 1, "a") for n in range(100)]}

    crowded = retriever("q", "a") | {f"note.{n}": n for n in range(200)}
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in send(api, span(crowded))


def test_other_shapes_of_a_search(api, events):
    as_json = {"input.mime_type": "application/json"}
    gen_ai = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "gen_ai"}
    shapes = [
        retriever("nothing found"),
        retriever('{"query": "arguments", "top_k": 1}', "a") | as_json,
        gen_ai | {"gen_ai.retrieval.documents": json.dumps([{"id": "1", "content": "b"}])},
    ]
    assert send(api, *map(span, shapes)) == ""
    by_query = {event["query"]: ranked(event) for event in events()}
    assert by_query == {"nothing found": [], "arguments": [(1, "a")], "gen_ai": [(1, "b")]}


def test_values_that_json_cannot_hold_are_kept_as_text(api, events):
    deep = "[" * 300 + "]" * 300
    odd = {"score": float("nan"), "id": b"\xff", "metadata": deep}
    attributes = {f"retrieval.documents.0.document.{name}": value for name, value in odd.items()}
    attributes |= {"output.value": deep, "output.mime_type": "application/json"}

    assert send(api, span(retriever("q", "a") | attributes)) == ""

    [event], [stored] = events(), api.everything("/api/v1/spans")
    assert event["results"][0]["metadata"] == {"score": "NaN", "id": "_w==", "metadata": deep}
    assert stored["output"] == deep
