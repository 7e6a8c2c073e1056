"""Storing, finding and deleting spans."""

import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from app.accounts.models import Owner
from app.core.errors import NotFound
from app.db import dialect
from app.http.pagination import fetch_page
from app.traces import ids
from app.traces.feedback import Feedback
from app.traces.instants import to_micros
from app.traces.models import Evaluation, RecordedSpan, Span
from app.traces.schemas import SpanIn, SpanQuery, as_json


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
    resource: bytes = b"{}"
    parent_span_id: str | None = None
    started_at: int | None = None
    ended_at: int | None = None


_COLUMNS: dict[str, type] = {
    "owner_id": int,
    "created_at": int,
    **NewSpan.__annotations__,
    **dict.fromkeys(("name", "parent_span_id"), str),
    **dict.fromkeys(("started_at", "ended_at"), int),
}
_LOCK = select(Owner.id).where(Owner.id == bindparam("id")).with_for_update(key_share=True)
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
    return NewSpan(key, trace_id, span_id, sent.kind, sent.name, *content)


def store(
    session: Session, feedback: Feedback, owner_id: int, spans: Sequence[NewSpan]
) -> list[bytes]:
    """The keys of those that are new. A span that is already there stays as it is."""
    lock_feedback(session, owner_id)
    known = known_keys(session, [span.key for span in spans])
    new: dict[bytes, NewSpan] = {}
    for span in spans:
        if span.key not in known:
            new.setdefault(span.key, span)
    now = to_micros(dialect.now(session))
    dialect.bulk_insert(session, Span, _COLUMNS, [(owner_id, now, *span) for span in new.values()])
    feedback.attach(session, owner_id, list(new))
    return list(new)


def known_keys(session: Session, keys: Collection[bytes]) -> set[bytes]:
    stored = select(Span.key).where(dialect.among(session, Span.key, list(keys)))
    return set(session.connection().scalars(stored).all())


def exists(session: Session, key: bytes) -> bool:
    return session.connection().scalar(_EXISTS, {"key": key}) is not None


def log_id(session: Session, key: bytes) -> int | None:
    return session.connection().scalar(_EXISTS.where(Span.kind == "deployment"), {"key": key})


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


def list_spans(
    session: Session, owner_id: int, query: SpanQuery
) -> tuple[Sequence[Span], str | None]:
    if query.trace_id is None:
        spans = select(Span).where(Span.owner_id == owner_id)
    else:
        spans = select(Span).where(
            ids.starts_with(Span.key, ids.trace_key(owner_id, query.trace_id))
        )
    if query.kind:
        spans = spans.where(Span.kind == query.kind)
    return fetch_page(session, spans, Span.id, query, newest_first=True)


def delete_trace(session: Session, feedback: Feedback, owner_id: int, trace_id: str) -> None:
    lock_feedback(session, owner_id)
    had_feedback = feedback.delete_trace(session, owner_id, trace_id)
    if not delete_spans(session, ids.trace_key(owner_id, trace_id)) and not had_feedback:
        raise TraceNotFound(f'The trace "{trace_id[:256]}" was not found. Check its id.')


def delete_spans(session: Session, trace_key: bytes) -> int:
    """With their evaluations. Gives how many spans there were."""
    connection = session.connection()
    for table in Evaluation, RecordedSpan:
        connection.execute(delete(table).where(ids.starts_with(table.span_key, trace_key)))
    return connection.execute(delete(Span).where(ids.starts_with(Span.key, trace_key))).rowcount
