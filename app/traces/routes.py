import re
from typing import Any
from urllib.parse import quote

import orjson
from flask import Response, request

from app.accounts.service import Caller
from app.core.errors import TooLarge
from app.core.runtime import Runtime
from app.core.settings import Limits
from app.db.engine import Database
from app.http.bodies import parse_json, read_body, stream_body
from app.http.pagination import Page
from app.http.routing import SENDERS, Reply, RouteOptions, Router
from app.traces import evaluations, filters, otlp, problems, service
from app.traces.details import LogOut, SpanDetail, describe, describe_logs
from app.traces.feedback import Feedback
from app.traces.filters import LogQuery, SpanQuery
from app.traces.ingest import ingest
from app.traces.schemas import (
    EvaluationIn,
    EvaluationOut,
    ExportProblems,
    SpanIn,
    SpanOrSpans,
    SpanReceipt,
    SpanReceipts,
    SpansIn,
)
from app.traces.values import InvalidValue

router = Router("spans")

TRACE = "/api/v1/traces/<path:trace_id>"
SPAN = f"{TRACE}/spans/<path:span_id>"

_OPENS_A_LIST = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"items"')
_OTLP = RouteOptions(
    scopes=SENDERS,
    accepts={otlp.PROTOBUF: None, otlp.JSON: None},
    produces=[otlp.PROTOBUF, otlp.JSON],
    errors=[TooLarge],
)


@router.post(
    "/api/v1/spans", scopes=SENDERS, statuses=[201, 200], accepts={"application/json": SpanOrSpans}
)
def record_span(
    db: Database, feedback: Feedback, caller: Caller, limits: Limits
) -> Reply[SpanReceipt] | Reply[SpanReceipts]:
    """Store a span or, given `{"items": […]}`, up to 1,000 of them: all or none.

    Missing ids are made. They come back in `telemetry`, and as `X-Trace-Id` and `X-Span-Id`.
    A span whose ids are known is 200, and the first one stays as it is.
    """
    body = read_body(limits) or b"{}"
    is_many = _OPENS_A_LIST.match(body)
    sent = (
        parse_json(SpansIn, body, limits).items if is_many else [parse_json(SpanIn, body, limits)]
    )
    spans = [service.new_span(caller.owner_id, one) for one in sent]
    with db.write() as session:
        is_new = bool(service.store(session, feedback, caller.owner_id, spans))
        receipts = service.receipts(session, spans)
    if is_many:
        return Reply(SpanReceipts(data=receipts), 200)
    [span] = spans
    headers = {"X-Trace-Id": _as_header(span.trace_id), "X-Span-Id": _as_header(span.span_id)}
    return Reply(receipts[0], 201 if is_new else 200, headers)


@router.post("/v1/traces", **_OTLP)
def export_spans(runtime: Runtime, feedback: Feedback, caller: Caller) -> Response:
    """Store spans sent by an OpenTelemetry exporter.

    OTLP/HTTP: protobuf or JSON; plain, gzip or deflate. `partial_success` tells what could not be
    stored. A protobuf request's error is a protobuf `Status`.

    With the resource attribute `feedline.project`, a retriever span also becomes a retrieval event
    in that project's default dataset.
    """
    limits = runtime.settings.limits
    body = stream_body(limits, "max_upload_bytes")
    encoding = request.headers.get("Content-Encoding", "").lower()
    with otlp.unpacked(body, encoding == "deflate", limits) as document:
        export = otlp.ExportRequest(document, request.mimetype, limits)
        met = ingest(runtime.db, feedback, caller.owner_id, export, limits)
    answer = export.answer(met.rejected, met.summary())
    return Response(answer, content_type=export.media_type)


@router.post("/v2/otel/v1/traces", **_OTLP)
def export_spans_v2(runtime: Runtime, feedback: Feedback, caller: Caller) -> Response:
    """Store spans sent by an OpenTelemetry exporter: the same as `/v1/traces`."""
    return export_spans(runtime, feedback, caller)


@router.blueprint.after_request
def answer_protobuf_in_kind(response: Response) -> Response:
    """OTLP asks for this of every refusal, so also of those that come before the route."""
    if response.status_code >= 400 and request.mimetype == otlp.PROTOBUF and response.is_json:
        response.set_data(otlp.error_status(response.get_json()["message"]))
        response.content_type = otlp.PROTOBUF
    return response


@router.get("/api/v1/export-problems")
def list_export_problems(db: Database, caller: Caller) -> ExportProblems:
    """List what OTLP exports were told in `partial_success`, one entry for each cause."""
    with db.read() as session:
        return ExportProblems.model_validate({"data": problems.of_owner(session, caller.owner_id)})


@router.delete("/api/v1/export-problems")
def clear_export_problems(db: Database, caller: Caller) -> None:
    """Forget the problems of OTLP exports. One that happens again is listed again."""
    with db.write() as session:
        problems.clear(session, caller.owner_id)


@router.get("/api/v1/spans")
def list_spans(
    db: Database, feedback: Feedback, caller: Caller, query: SpanQuery
) -> Page[SpanDetail] | Response:
    """List spans, newest first. A page of large spans ends before its `limit`."""
    with db.snapshot() as session:
        found, cursor = filters.fetch_spans(session, feedback, caller.owner_id, query)
        return _json({"data": describe(session, feedback, found), "next_cursor": cursor})


@router.get(SPAN, errors=[service.SpanNotFound])
def get_span(
    db: Database, feedback: Feedback, caller: Caller, trace_id: str, span_id: str
) -> SpanDetail | Response:
    """Read a span with its annotations, evaluations and their corrections."""
    with db.snapshot() as session:
        span = service.get_span(session, caller.owner_id, trace_id, span_id)
        return _json(describe(session, feedback, [span])[0])


@router.post(
    f"{SPAN}/evaluations",
    scopes=SENDERS,
    statuses=[201, 200],
    errors=[service.SpanNotFound, InvalidValue],
)
def record_evaluation(
    db: Database, caller: Caller, trace_id: str, span_id: str, body: EvaluationIn
) -> Reply[EvaluationOut]:
    """Store an evaluator's output for a span.

    The same output again is 200, with the same id.
    """
    with db.write() as session:
        stored, created = evaluations.record(session, caller.owner_id, trace_id, span_id, body)
        return Reply(EvaluationOut.model_validate(stored), 201 if created else 200)


@router.delete(TRACE, errors=[service.TraceNotFound])
def delete_trace(db: Database, feedback: Feedback, caller: Caller, trace_id: str) -> None:
    """Delete a trace's spans, logs, evaluations and annotations, queued ones too."""
    with db.write() as session:
        service.delete_trace(session, feedback, caller.owner_id, trace_id)


@router.get("/api/v1/logs")
def list_logs(
    db: Database, feedback: Feedback, caller: Caller, query: LogQuery
) -> Page[LogOut] | Response:
    """List the logs of `deployment` spans, newest first."""
    with db.snapshot() as session:
        found, cursor = filters.fetch_spans(session, feedback, caller.owner_id, query)
        return _json({"data": describe_logs(session, feedback, found), "next_cursor": cursor})


@router.get("/api/v1/logs/<id:log_id>")
def get_log(db: Database, feedback: Feedback, caller: Caller, log_id: int) -> LogOut | Response:
    """Read a log. It shows its span's annotations."""
    with db.snapshot() as session:
        span = service.get_log(session, caller.owner_id, log_id)
        return _json(describe_logs(session, feedback, [span])[0])


def _json(body: dict[str, Any]) -> Response:
    return Response(orjson.dumps(body), content_type="application/json")


def _as_header(given: str) -> str:
    """An id that a header cannot carry is percent-encoded, as it would be in a URL."""
    return given if re.fullmatch(r"[!-~]([ -~]*[!-~])?", given) else quote(given, safe="")
