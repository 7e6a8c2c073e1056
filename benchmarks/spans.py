"""Spans by OTLP and by JSON, counted until they are stored."""

import http.client
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from sqlalchemy import func, select

from app.traces.models import Span
from benchmarks.generator import pairs
from benchmarks.harness import timed
from tests.support.api import ok

CLIENTS = 8
EXPORT_SPANS = 512  # the OpenTelemetry SDK's default
MOST_SINGLE_SPANS = 5000
PROTOBUF = "application/x-protobuf"


def measure(bench):
    with bench.stack() as stack:
        api = measure_otlp(bench, stack)
        texts = pairs(min(bench.rows, MOST_SINGLE_SPANS))
        spans = [{"kind": "responses", "input": q, "output": answer} for q, answer, _ in texts]
        bodies = [("/api/v1/spans", orjson.dumps(span)) for span in spans]
        with timed(stack) as timing:
            post_all(api, bodies)
        bench.rate("JSON, 8 clients, 1 a request", len(spans), timing, "spans")
        assert _stored(stack) == bench.rows + len(spans)
        bench.latency("A page of spans", lambda: ok(api.get("/api/v1/spans")))


def measure_otlp(bench, stack, **against):
    """Gives the client that owns the spans."""
    api, bodies = stack.client(), exports(span_ids(bench.rows))
    with timed(stack) as timing:
        post_all(api, bodies, PROTOBUF)
    assert _stored(stack) == bench.rows
    bench.rate("OTLP, 8 clients, 512 a request", bench.rows, timing, "spans", **against)
    return api


def span_ids(count, seed=1):
    """Trace id and span id, four spans to a trace."""
    rng = random.Random(seed)
    traces = [rng.randbytes(16).hex() for _ in range(count // 4 + 1)]
    return [(traces[number // 4], rng.randbytes(8).hex()) for number in range(count)]


def exports(ids):
    """Paths and OTLP bodies that hold an LLM call for each of these ids."""
    texts, bodies = pairs(len(ids)), []
    for start in range(0, len(ids), EXPORT_SPANS):
        export = ExportTraceServiceRequest()
        spans = export.resource_spans.add().scope_spans.add().spans
        for trace_id, span_id in ids[start : start + EXPORT_SPANS]:
            span = spans.add(trace_id=bytes.fromhex(trace_id), span_id=bytes.fromhex(span_id))
            _describe_call(span, *next(texts)[:2])
        bodies.append(("/v1/traces", export.SerializeToString()))
    return bodies


def post_all(api, requests, media_type="application/json"):
    """From 8 clients. They use `http.client`, which leaves most of the processor to the server."""
    headers = {"Authorization": f"Bearer {api.key}", "Content-Type": media_type}

    def post_share(number):
        with closing(http.client.HTTPConnection(api.base_url.host, api.base_url.port)) as client:
            for path, body in requests[number::CLIENTS]:
                client.request("POST", path, body, headers)
                response = client.getresponse()
                answer = response.read()
                assert response.status < 300, answer

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(post_share, range(CLIENTS)))


def _stored(stack):
    with stack.db.read() as session:
        return session.scalar(select(func.count(Span.id)))


def _describe_call(span, question, answer):
    span.name, span.start_time_unix_nano, span.end_time_unix_nano = "chat", 10**18, 10**18 + 10**9
    texts = {"openinference.span.kind": "LLM", "llm.model_name": "small"}
    for key, text in (texts | {"input.value": question, "output.value": answer}).items():
        span.attributes.add(key=key).value.string_value = text
    span.attributes.add(key="llm.token_count.total").value.int_value = len(answer) // 4
