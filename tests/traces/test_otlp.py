import gzip
import json
import zlib

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from sqlalchemy import func, select

from app.accounts.models import Owner
from app.traces import conventions
from app.traces.ingest import STEP_SPANS
from app.traces.models import Span as StoredSpan
from tests.support.api import ok, refused
from tests.support.feedback import Span, define, item, listed, send_batch

TRACE_ID, SPAN_ID = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174"
AS_JSON = {"Content-Type": "application/json"}
AS_PROTOBUF = {"Content-Type": "application/x-protobuf"}
MESSAGES = [{"role": "user", "content": "Olá"}]


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def protobuf(count, text=None, **resource):
    attributes = [{"key": "input.value", "value": {"string_value": text}}] if text else []
    spans = [
        {"trace_id": bytes(16), "span_id": n.to_bytes(8), "attributes": attributes}
        for n in range(count)
    ]
    named = [{"key": key, "value": {"string_value": value}} for key, value in resource.items()]
    group = {"resource": {"attributes": named}, "scope_spans": [{"spans": spans}]}
    return ExportTraceServiceRequest(resource_spans=[group]).SerializeToString()


def stored_count(stack, api):
    with stack.db.read() as session:
        owned = select(func.count(StoredSpan.id)).join(Owner, Owner.id == StoredSpan.owner_id)
        return session.scalar(owned.where(Owner.slug == api.owner))


def json_span(**fields):
    return {"traceId": TRACE_ID, "spanId": SPAN_ID, "name": "call", **fields}


@pytest.mark.parametrize(
    ("path", "compression"),
    [("/v1/traces", Compression.NoCompression), ("/v2/otel/v1/traces", Compression.Gzip)],
)
def test_the_stock_exporters_spans_can_be_annotated_right_after_the_flush(
    api, stack, path, compression
):
    define(api, "rating")
    headers = {"Authorization": f"Bearer {api.key}"}
    exporter = OTLPSpanExporter(stack.url + path, headers=headers, compression=compression)
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("shop")
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(MESSAGES)}
    with tracer.start_as_current_span("request") as parent:
        child = tracer.start_span("chat", attributes=attributes | {"n": (1, 2), "x": float("nan")})
        child.end()
    assert provider.force_flush()

    span = Span(api, f"{child.context.trace_id:032x}", f"{child.context.span_id:016x}")
    ok(span.annotate(rating=5))
    provider.shutdown()
    shown = span.read()
    assert (shown["kind"], shown["input"]) == ("chat_completion", MESSAGES)
    assert shown["parent_span_id"] == f"{parent.context.span_id:016x}"
    assert (shown["attributes"]["n"], shown["attributes"]["x"]) == ([1, 2], "NaN")
    assert span.values() == {("rating", None): 5}


def test_json_has_ids_in_hex_and_a_repeat_is_harmless(api):
    attributes = [
        {"key": "tokens", "value": {"intValue": "12"}},
        {"key": "empty", "value": {"stringValue": ""}},
        {"key": "map", "value": {"kvlistValue": {"values": [{"key": "on", "value": {}}]}}},
    ]
    fields = {"startTimeUnixNano": "1544712660000000000", "attributes": attributes, "new": 1}
    body = json.dumps(export(*[json_span(traceId=TRACE_ID.upper(), kind=2, **fields)] * 2)).encode()
    for content in (body, gzip.compress(body)):
        assert ok(api.post("/v1/traces", content=content, headers=AS_JSON), 200) == {}
    [span] = api.everything("/api/v1/spans")
    assert (span["trace_id"], span["span_id"]) == (TRACE_ID, SPAN_ID)
    assert span["attributes"] == {"tokens": 12, "empty": "", "map": {"on": None}}
    assert span["started_at"] == "2018-12-13T14:51:00Z"


def test_a_span_with_bad_ids_is_reported_and_the_rest_are_stored(api):
    sent = export(json_span(), json_span(spanId="7uGbfsPBsXQ=", name="base64"))
    partial = ok(api.post("/v1/traces", json=sent), 200)["partialSuccess"]
    assert (partial["rejectedSpans"], "'base64'" in partial["errorMessage"]) == ("1", True)
    assert len(api.everything("/api/v1/spans")) == 1


def test_spans_with_bad_ids_are_counted_and_few_are_named(api):
    spans = [{"scope_spans": [{"spans": [{"name": str(n)} for n in range(20_000)]}]}]
    body = ExportTraceServiceRequest(resource_spans=spans).SerializeToString()
    answer = ExportTraceServiceResponse.FromString(api.post("/v1/traces", content=body).content)
    assert answer.partial_success.error_message.endswith("There are 19,995 more problems.")
    assert answer.partial_success.rejected_spans == 20_000


def test_a_body_that_is_no_export_is_refused(api):
    for sent in ([1], "x", {"spans": []}, {"resourceSpans": [1]}, export(json_span(name=[]))):
        assert refused(api.post("/v1/traces", json=sent)) == (400, "invalid_request")
    assert refused(api.post("/v1/traces", content=b"\xff\xff\xff")) == (400, "invalid_request")
    assert refused(api.post("/v1/traces", content=gzip.compress(bytes(65 << 20))))[0] == 413


def test_a_protobuf_request_is_refused_with_a_protobuf_status(api):
    for headers, status, cause in [({}, 400, "not an OTLP"), ({"Authorization": ""}, 401, "key")]:
        answer = api.post("/v1/traces", content=b"\xff", headers=AS_PROTOBUF | headers)
        assert (answer.status_code, answer.headers["Content-Type"]) == (
            status,
            *AS_PROTOBUF.values(),
        )
        assert cause in Status.FromString(answer.content).message


def test_an_export_that_is_cut_short_stores_nothing(api, stack):
    body, as_json = protobuf(STEP_SPANS * 2), json.dumps(export(*[json_span()] * STEP_SPANS * 2))
    deflate = {"Content-Encoding": "deflate"}
    for content, headers in [(body, {}), (as_json, {}), (zlib.compress(body), deflate)]:
        assert refused(api.post("/v1/traces", content=content[:-3], headers=headers))[0] == 400
    assert stored_count(stack, api) == 0


def test_an_export_of_several_steps_is_stored_once_however_often_it_is_sent(api, stack):
    for count in (STEP_SPANS + 1, STEP_SPANS * 3 + 1, STEP_SPANS * 3 + 1):
        assert api.post("/v1/traces", content=protobuf(count)).status_code == 200
        assert stored_count(stack, api) == count


def test_an_export_may_be_longer_than_a_json_request(shared_stack):
    stack, text = shared_stack("sqlite"), "ç" * 17_000
    as_json = [
        json_span(spanId=f"{n:016x}", attributes=[{"key": "a", "value": {"stringValue": text}}])
        for n in range(512)
    ]
    for content in protobuf(512, text), json.dumps(export(*as_json), indent=1, ensure_ascii=False):
        api = stack.client()
        assert api.post("/v1/traces", content=content).status_code == 200
        assert stored_count(stack, api) == 512


def test_what_would_take_far_more_room_than_its_bytes_is_refused(shared_stack):
    api = shared_stack("sqlite").client()
    crowded = ExportTraceServiceRequest.FromString(protobuf(2))
    crowded.resource_spans[0].scope_spans[0].spans[0].MergeFromString(b"\x4a\x00" * 1_200_001)
    answer = api.post("/v1/traces", content=crowded.SerializeToString())
    assert ExportTraceServiceResponse.FromString(answer.content).partial_success.rejected_spans == 1
    for content in b"\x0a\x00" * 1_000_001, protobuf(1000, note="x" * 100_000):
        assert refused(api.post("/v1/traces", content=content)) == (413, "too_large")
    assert len(api.everything("/api/v1/spans")) == 1


def test_a_resource_may_follow_its_spans(api):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": 'a"]}'}}]}
    groups = [
        {"scopeSpans": [{"spans": [json_span()]}], "resource": resource},
        {"scopeSpans": None},
    ]
    ok(api.post("/v1/traces", json={"resourceSpans": groups}))
    assert api.everything("/api/v1/spans")[0]["resource"] == {"service.name": 'a"]}'}


def test_an_error_comes_from_the_status_or_else_the_exception(api):
    thrown = {"key": "exception.message", "value": {"stringValue": "Thrown"}}
    events = [{"name": "exception", "attributes": [thrown]}]
    statuses = [{"code": 2, "message": "Told\0"}, {"code": 2}, {"code": 1}, {}]
    spans = [json_span(spanId=f"{n:016x}", status=s, events=events) for n, s in enumerate(statuses)]
    ok(api.post("/v1/traces", json=export(*spans)))
    shown = [(span["status"], span["error"]) for span in api.everything("/api/v1/spans")[::-1]]
    assert shown == [("error", "Told\ufffd"), ("error", "Thrown"), ("ok", None), ("ok", None)]


def test_an_exported_span_ends_the_wait_of_its_annotations(api):
    define(api, "rating")
    send_batch(api, [item(2, TRACE_ID, SPAN_ID)])
    ok(api.post("/v1/traces", json=export(json_span())))
    assert [listed(api, pending=waits)["total_count"] for waits in (True, False)] == [0, 1]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"http.method": "GET"}, ("other", None, None)),
        (
            {"gen_ai.operation.name": "chat", "gen_ai.output.messages": '[{"role": "assis'},
            ("chat_completion", None, '[{"role": "assis'),
        ),
        (
            {"openinference.span.kind": "LLM", "input.value": "[1]", "output.value": "[2]"}
            | {"output.mime_type": "application/json"},
            ("chat_completion", "[1]", [2]),
        ),
        (
            {"openinference.span.kind": "RETRIEVER", "input.value": "q"}
            | {f"retrieval.documents.{n}.document.content": str(n) for n in (10, 2)},
            ("retrieval", "q", [{"content": "2"}, {"content": "10"}]),
        ),
        (
            {"feedline.kind": "deployment", "gen_ai.operation.name": "chat"}
            | {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Olá"},
            ("deployment", MESSAGES, None),
        ),
    ],
)
def test_kind_input_and_output_come_from_the_conventions(attributes, expected):
    readers = conventions.kind_of, conventions.input_of, conventions.output_of
    assert tuple(read(attributes) for read in readers) == expected
