"""Storing, finding and deleting spans."""

import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from app.accounts.models import Owner
from app.core.errors import NotFound
from app.db import dialect
from app.traces import conventions, ids
from app.traces.deleting import delete_spans
from app.traces.feedback import Feedback
from app.traces.instants import to_micros
from app.traces.models import LABELS, Span
from app.traces.schemas import SpanIn, SpanReceipt, Telemetry, as_json


class SpanNotFound(NotFound):
    """No span has these ids."""

    code = "span_not_found"

    @classmethod
    def at(cls, trace_id: str, span_id: str, advice: str = "") -> "SpanNotFound":
        return cls(
            f'The span "{span_id[:256]}" of the trace "{trace_id[:256]}" was not found. '
            + (advice or "Check the ids, or send the span first.")
        )


class TraceNotFound(NotFound):
    """No span, and no pending or queued annotation, has this trace id."""

    code = "trace_not_found"


class NewSpan(NamedTuple):
    """A span as it is written. Its fields of type `bytes` after `key` are JSON."""

    key: bytes
    trace_id: str
    span_id: str
    kind: str
    name: str | None
    input: bytes
    output: bytes
    attributes: bytes
    model: str | None
    user_id: str | None
    session_id: str | None
    status: str
    error: str | None
    resource: bytes = b"{}"
    parent_span_id: str | None = None
    started_at: int | None = None
    ended_at: int | None = None


_COLUMNS: dict[str, type] = {
    "owner_id": int,
    "created_at": int,
    **NewSpan.__annotations__,
    **dict.fromkeys(("parent_span_id", *LABELS), str),
    **dict.fromkeys(("started_at", "ended_at"), int),
}
_LOCK = select(Owner.id).where(Owner.id == bindparam("id")).with_for_update(key_share=True)
_LATEST = select(func.max(Span.created_at)).where(Span.owner_id == bindparam("owner"))
_TIMES = select(dialect.Now(), _LATEST.scalar_subquery())
_EXISTS = select(Span.id).where(Span.key == bindparam("key"))


def lock_feedback(session: Session, owner_id: int) -> None:
    """Writers of one owner's spans and annotations take turns, after the job's lock.

    So a span and an annotation that arrive together see each other, and counts stay exact.
    """
    session.connection().execute(_LOCK, {"id": owner_id})


def new_span(owner_id: int, sent: SpanIn) -> NewSpan:
    trace_id = sent.trace_id or secrets.token_hex(16)
    span_id = sent.span_id or secrets.token_hex(8)
    key = ids.span_key(owner_id, trace_id, span_id)
    content = as_json(sent.input), as_json(sent.output), as_json(sent.attributes or {})
    attribution = conventions.attribution_of(sent.attributes or {})
    return NewSpan(
        key,
        trace_id,
        span_id,
        sent.kind,
        sent.name,
        *content,
        model=sent.model or attribution.model,
        user_id=sent.user_id or attribution.user_id,
        session_id=sent.session_id or attribution.session_id,
        status=sent.status or ("error" if sent.error else "ok"),
        error=sent.error or None,
    )


def store(
    session: Session, feedback: Feedback, owner_id: int, spans: Sequence[NewSpan]
) -> list[bytes]:
    """Returns the keys of those that are new. A span that is already there stays as it is."""
    lock_feedback(session, owner_id)
    known = ids_by_key(session, [span.key for span in spans])
    new: dict[bytes, NewSpan] = {}
    for span in spans:
        if span.key not in known:
            new.setdefault(span.key, span)
    # Never back, even if the clock steps back: filters turn a period into a range of ids.
    clock, latest = session.connection().execute(_TIMES, {"owner": owner_id}).one()
    now = max(to_micros(clock), latest or 0)
    dialect.bulk_insert(session, Span, _COLUMNS, [(owner_id, now, *span) for span in new.values()])
    feedback.attach(session, owner_id, list(new))
    return list(new)


def ids_by_key(session: Session, keys: Collection[bytes]) -> dict[bytes, int]:
    """Of the spans that are stored."""
    stored = select(Span.key, Span.id).where(dialect.among(session, Span.key, list(keys)))
    return dict(session.connection().execute(stored).all())


def exists(session: Session, key: bytes) -> bool:
    return session.connection().scalar(_EXISTS, {"key": key}) is not None


def receipts(session: Session, spans: Sequence[NewSpan]) -> list[SpanReceipt]:
    """Of stored spans. One that was sent before has a log if its first kind had."""
    these = dialect.among(session, Span.key, [span.key for span in spans])
    stored = session.connection().execute(select(Span.key, Span.id, Span.kind).where(these))
    logs = {key: log_id for key, log_id, kind in stored if kind == "deployment"}
    return [
        SpanReceipt(telemetry=Telemetry.model_validate(span), log_id=logs.get(span.key))
        for span in spans
    ]


def get_span(session: Session, owner_id: int, trace_id: str, span_id: str) -> Span:
    span = session.scalar(select(Span).filter_by(key=ids.span_key(owner_id, trace_id, span_id)))
    if span is None:
        raise SpanNotFound.at(trace_id, span_id)
    return span


def get_log(session: Session, owner_id: int, log_id: int) -> Span:
    span = session.scalar(select(Span).filter_by(id=log_id, owner_id=owner_id, kind="deployment"))
    if span is None:
        raise NotFound(f"No log has the id {log_id}. GET /api/v1/logs lists them.")
    return span


def delete_trace(session: Session, feedback: Feedback, owner_id: int, trace_id: str) -> None:
    lock_feedback(session, owner_id)
    had_feedback = feedback.delete_trace(session, owner_id, trace_id)
    if (
        not delete_spans(session, owner_id, [ids.trace_key(owner_id, trace_id)])
        and not had_feedback
    ):
        raise TraceNotFound(f'The trace "{trace_id[:256]}" was not found. Check its id.')
