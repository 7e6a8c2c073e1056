import re
from urllib.parse import quote

from flask import Response, request

from app.accounts.service import Caller
from app.core.errors import TooLarge
from app.core.settings import Limits
from app.db.engine import Database
from app.http.bodies import read_body
from app.http.pagination import Page, PageQuery
from app.http.routing import SENDERS, Reply, RouteOptions, Router
from app.traces import evaluations, events, otlp, service
from app.traces.details import LogOut, SpanDetail, describe
from app.traces.feedback import Feedback
from app.traces.schemas import (
    EvaluationIn,
    EvaluationOut,
    SpanIn,
    SpanQuery,
    SpanReceipt,
    Telemetry,
)
from app.traces.values import InvalidValue

router = Router("spans")

TRACE = "/api/v1/traces/<path:trace_id>"
SPAN = f"{TRACE}/spans/<path:span_id>"

_OTLP = RouteOptions(
    scopes=SENDERS,
    accepts={otlp.PROTOBUF: None, otlp.JSON: None},
    produces=[otlp.PROTOBUF, otlp.JSON],
    errors=[TooLarge],
)


@router.post("/api/v1/spans", scopes=SENDERS, statuses=[201, 200])
def record_span(
    db: Database, feedback: Feedback, caller: Caller, body: SpanIn
) -> Reply[SpanReceipt]:
    """Store a span.

    Missing ids are made. They come back in `telemetry`, and as `X-Trace-Id` and `X-Span-Id`.
    A span whose ids are known is 200, and the first one stays as it is.
    """
    span = service.new_span(caller.owner_id, body)
    with db.write() as session:
        is_new = bool(service.store(session, feedback, caller.owner_id, [span]))
        log_id = service.log_id(session, span.key)
    telemetry = Telemetry(trace_id=span.trace_id, span_id=span.span_id)
    headers = {"X-Trace-Id": _as_header(span.trace_id), "X-Span-Id": _as_header(span.span_id)}
    return Reply(SpanReceipt(telemetry=telemetry, log_id=log_id), 201 if is_new else 200, headers)


@router.post("/v1/traces", **_OTLP)
def export_spans(db: Database, feedback: Feedback, caller: Caller, limits: Limits) -> Response:
    """Store spans sent by an OpenTelemetry exporter.

    OTLP/HTTP: protobuf or JSON, gzip or plain. `partial_success` tells what could not be stored.
    With the resource attribute `feedline.project`, a retriever span also becomes a retrieval event
    in that project's default dataset.
    """
    export = otlp.read_export(read_body(limits), request.mimetype, caller.owner_id, limits)
    with db.write() as session:
        service.store(session, feedback, caller.owner_id, export.spans)
    for problem in events.record(db, caller.owner_id, export.retrievals, limits):
        export.note(problem)
    return Response(export.answer(), content_type=export.media_type)


@router.post("/v2/otel/v1/traces", **_OTLP)
def export_spans_v2(db: Database, feedback: Feedback, caller: Caller, limits: Limits) -> Response:
    """Store spans sent by an OpenTelemetry exporter: the same as `/v1/traces`."""
    return export_spans(db, feedback, caller, limits)


@router.get("/api/v1/spans")
def list_spans(
    db: Database, feedback: Feedback, caller: Caller, query: SpanQuery
) -> Page[SpanDetail]:
    """List spans, newest first."""
    with db.snapshot() as session:
        found, cursor = service.list_spans(session, caller.owner_id, query)
        return Page[SpanDetail](
            data=describe(session, feedback, found, SpanDetail), next_cursor=cursor
        )


@router.get(SPAN, errors=[service.SpanNotFound])
def get_span(
    db: Database, feedback: Feedback, caller: Caller, trace_id: str, span_id: str
) -> SpanDetail:
    """Read a span with its annotations, evaluations and their corrections."""
    with db.snapshot() as session:
        span = service.get_span(session, caller.owner_id, trace_id, span_id)
        return describe(session, feedback, [span], SpanDetail)[0]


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
def list_logs(db: Database, feedback: Feedback, caller: Caller, query: PageQuery) -> Page[LogOut]:
    """List the logs of `deployment` spans, newest first."""
    deployments = SpanQuery(kind="deployment", **query.model_dump())
    with db.snapshot() as session:
        found, cursor = service.list_spans(session, caller.owner_id, deployments)
        return Page[LogOut](data=describe(session, feedback, found, LogOut), next_cursor=cursor)


@router.get("/api/v1/logs/<id:log_id>")
def get_log(db: Database, feedback: Feedback, caller: Caller, log_id: int) -> LogOut:
    """Read a log. It shows its span's annotations."""
    with db.snapshot() as session:
        span = service.get_log(session, caller.owner_id, log_id)
        return describe(session, feedback, [span], LogOut)[0]


def _as_header(given: str) -> str:
    """An id that a header cannot carry is percent-encoded, as it would be in a URL."""
    return given if re.fullmatch(r"[!-~]([ -~]*[!-~])?", given) else quote(given, safe="")
