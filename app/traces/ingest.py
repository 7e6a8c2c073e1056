"""Stores an OTLP export in steps, each a short transaction.

A step is stored whole or not at all. After a failure the exporter sends everything again, which
adds only the spans and retrieval events that are missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import MIB, Limits
from app.db.engine import Database
from app.traces import conventions, ids, retrievals, service
from app.traces.conventions import Attributes, storable
from app.traces.feedback import Feedback
from app.traces.otlp import ExportRequest, attributes_of, most_bytes
from app.traces.problems import Problems
from app.traces.retrievals import Retrieval
from app.traces.schemas import as_json
from app.traces.service import NewSpan
from app.traces.values import MAX_CHARS

STEP_SPANS = 1000
STEP_BYTES = 2 * MIB
MAX_REJECTED = 100_000

_USUAL_RESOURCE_BYTES = 2048


@dataclass
class SpanBatch:
    spans: list[NewSpan] = field(default_factory=list)
    retrievals: list[Retrieval] = field(default_factory=list)
    size: int = 0


def ingest(
    db: Database, feedback: Feedback, owner_id: int, export: ExportRequest, limits: Limits
) -> Problems:
    problems = Problems()
    for step in _steps(export, owner_id, problems, limits):
        export.release_memory()
        with db.write() as session:
            service.store(session, feedback, owner_id, step.spans)
        retrievals.record(db, owner_id, step.retrievals, problems, limits)
    problems.report(db, owner_id)
    return problems


def _steps(
    export: ExportRequest, owner_id: int, problems: Problems, limits: Limits
) -> Iterator[SpanBatch]:
    step, room = SpanBatch(), most_bytes(limits)
    for group in export.groups():
        project, resource = group.resource.get("feedline.project"), as_json(group.resource)
        room -= max(len(resource) - _USUAL_RESOURCE_BYTES, 0) * group.span_count  # each has a copy
        if room < 0:
            raise TooLarge("The resource attributes are too long for so many spans. Send fewer.")
        for sent, size in group.spans:
            if sent is None or len(sent.trace_id) != 16 or len(sent.span_id) != 8:
                _reject(sent, problems, limits)
                continue
            attributes = _attributes(sent)
            span = _new_span(owner_id, sent, attributes, resource)
            step.spans.append(span)
            if project is not None:
                found = Retrieval(str(project), span, attributes, not sent.dropped_attributes_count)
                if found.is_search and span.status == "ok":
                    step.retrievals.append(found)
            step.size += size + len(resource)
            if len(step.spans) == STEP_SPANS or step.size >= STEP_BYTES:
                yield step
                step = SpanBatch()
    if step.spans:
        yield step


def _reject(sent: Span | None, problems: Problems, limits: Limits) -> None:
    message = (
        f"A span was not stored: it is past the limit of {limits.max_json_bytes:,} bytes "
        f"(FEEDLINE_MAX_JSON_BYTES) or of {limits.max_json_values:,} values "
        "(FEEDLINE_MAX_JSON_VALUES). Set OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or record less."
        if sent is None
        else f"The span {sent.name[:50]!r} was not stored: it needs a trace id of 16 bytes "
        "and a span id of 8, which JSON gives as 32 and 16 hex digits."
    )
    problems.note("span_rejected", message)
    if problems.rejected > MAX_REJECTED:
        raise InvalidRequest(f"Reading stopped after {MAX_REJECTED:,} bad spans. {message}")


def _attributes(sent: Span) -> Attributes:
    attributes = attributes_of(sent.attributes)
    if sent.events:
        events = ((event.name, attributes_of(event.attributes)) for event in sent.events)
        return conventions.from_events(events) | attributes
    return attributes


def _new_span(owner_id: int, sent: Span, attributes: Attributes, resource: bytes) -> NewSpan:
    trace_id, span_id = sent.trace_id.hex(), sent.span_id.hex()
    code = sent.status.code if sent.HasField("status") else Status.STATUS_CODE_UNSET
    failed = code == Status.STATUS_CODE_ERROR or (not code and "error.type" in attributes)
    message = storable(sent.status.message[:MAX_CHARS]) if failed else None
    return NewSpan(
        ids.span_key(owner_id, trace_id, span_id),
        trace_id,
        span_id,
        conventions.kind_of(attributes),
        storable(sent.name),
        as_json(conventions.input_of(attributes)),
        as_json(conventions.output_of(attributes)),
        as_json(attributes),
        *conventions.attribution_of(attributes),
        "error" if failed else "ok",
        (message or conventions.error_of(attributes)) if failed else None,
        resource,
        sent.parent_span_id.hex() or None,
        sent.start_time_unix_nano // 1000 or None,
        sent.end_time_unix_nano // 1000 or None,
    )
