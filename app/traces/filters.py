"""Finding spans: the filters, and the queries that read them newest first from an index."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, TypeVar

import orjson
from pydantic import Field
from sqlalchemy import ColumnElement, Select, or_, select, text, tuple_
from sqlalchemy.orm import Session

from app.core.schemas import MAX_ID, Storable
from app.db import dialect
from app.http.pagination import PageQuery, rows_that_fit
from app.traces import ids
from app.traces.feedback import Feedback, ValueFilter
from app.traces.ids import TraceId
from app.traces.instants import to_micros
from app.traces.models import FAILED, LABELS, MAX_INDEXED_CHARS, Span, is_indexed
from app.traces.schemas import SpanKind, SpanStatus
from app.traces.values import Remark

T = TypeVar("T")
Conditions = list[ColumnElement[bool]]

# Likeliest to be rare first.
_EQUALITIES = ("session_id", "user_id", "error", "status", "name", "model", "kind")
_PARTIAL_INDEXES = {label: is_indexed(label) for label in LABELS} | {"status": FAILED}
_PAYLOADS = (Span.input, Span.output, Span.attributes, Span.resource, Span.name)


class SpanFilter(ValueFilter):
    """A span must meet all that are given. Texts other than `q` are compared exactly."""

    trace_id: TraceId | None = None
    kind: SpanKind | None = None
    name: Remark | None = None
    model: Remark | None = None
    user_id: Remark | None = None
    session_id: Remark | None = None
    status: SpanStatus | None = None
    error: Remark | None = None
    since: datetime | None = Field(None, description="The earliest `created_at`.")
    until: datetime | None = Field(None, description="Only those created before this.")
    q: Storable | None = Field(
        None,
        min_length=1,
        max_length=256,
        description="A part of the input, the output or either id, in any letter case.",
    )


class SpanQuery(SpanFilter, PageQuery):
    pass


class LogQuery(SpanQuery):
    kind: Literal["deployment"] = "deployment"


def fetch_spans(
    session: Session, feedback: Feedback, owner_id: int, query: SpanQuery
) -> tuple[Sequence[Span], str | None]:
    """A page, which ends early once it is large, and the next cursor."""
    before = None if query.cursor is None else int(query.cursor)
    found = newest_ids(session, feedback, owner_id, query, query.limit + 1, before)
    if not found:
        return [], None
    sizes = select(dialect.bytes_in(session, *_PAYLOADS))
    shown = found[: rows_that_fit(session.scalars(_of_ids(sizes, found[: query.limit])).all())]
    spans = session.scalars(_of_ids(select(Span), shown)).all()
    return spans, str(shown[-1]) if len(shown) < len(found) else None


def newest_ids(
    session: Session,
    feedback: Feedback,
    owner_id: int,
    wanted: SpanFilter,
    limit: int,
    before: int | None = None,
) -> list[int]:
    """The `Span.id` of the latest matches. To go on, give the last one as `before`."""
    first = _first_id_from(session, owner_id, wanted.since) if wanted.since else 0
    end = _first_id_from(session, owner_id, wanted.until) if wanted.until else MAX_ID
    last = min(end, MAX_ID if before is None else before) - 1
    if not wanted.key:
        return _read(session, _in_index_order(session, owner_id, wanted, first, last), limit)
    parts = feedback.span_rows(session, owner_id, wanted)
    if wanted.trace_id or wanted.session_id or wanted.user_id:  # these leave few spans to check
        is_annotated = (rows.where(rows.selected_columns[0] == Span.id).exists() for rows in parts)
        spans = _in_index_order(session, owner_id, wanted, first, last)
        return _read(session, spans.where(or_(*is_annotated)), limit)
    conditions = _other_conditions(session, owner_id, wanted)
    conditions += [getattr(Span, name) == value for name, value in _equalities(wanted).items()]
    found: set[int] = set()
    for rows in parts:
        row = rows.selected_columns[0]
        if conditions:
            rows = rows.where(select(Span.id).where(Span.id == row, *conditions).exists())
        rows = rows.where(row.between(first, last)).distinct().order_by(row.desc())
        found.update(_read(session, rows, limit))
    return sorted(found, reverse=True)[:limit]


def _equalities(wanted: SpanFilter) -> dict[str, str]:
    return {name: value for name in _EQUALITIES if (value := getattr(wanted, name)) is not None}


def _read(session: Session, rows: Select[int], limit: int) -> list[int]:
    return list(session.connection().scalars(rows.limit(limit)))


def _of_ids(columns: Select[T], span_ids: Sequence[int]) -> Select[T]:
    return columns.where(Span.id.in_(span_ids)).order_by(Span.id.desc())


def _first_id_from(session: Session, owner_id: int, time: datetime) -> int:
    """An owner's ids rise with `created_at`, so a period is a range of ids in any index."""
    later = select(Span.id).where(Span.owner_id == owner_id, Span.created_at >= to_micros(time))
    return session.scalar(later.order_by(Span.created_at, Span.id).limit(1)) or MAX_ID


def _in_index_order(
    session: Session, owner_id: int, wanted: SpanFilter, first: int, last: int
) -> Select[int]:
    """The ids from `last` down to `first`, by the index that is likeliest to narrow them most."""
    equal = _equalities(wanted)
    if wanted.error is not None:
        equal.setdefault("status", "error")  # an error is often too long for its own index
    rows = select(Span.id).where(*_other_conditions(session, owner_id, wanted))
    if wanted.trace_id:  # its key includes the owner, whose index is far wider
        return rows.filter_by(**equal).where(Span.id.between(first, last)).order_by(Span.id.desc())
    indexed = (name for name, value in equal.items() if _is_in_index(name, value))
    lead = next(indexed, "owner_id")
    value, column = equal.pop(lead, owner_id), getattr(Span, lead)
    rows = rows.filter_by(**equal)
    if lead != "owner_id":
        rows = rows.where(Span.owner_id == owner_id)
    if lead in _PARTIAL_INDEXES:
        rows = rows.where(text(_PARTIAL_INDEXES[lead]))
    if dialect.is_sqlite(session):
        return rows.where(column == value, Span.id.between(first, last)).order_by(Span.id.desc())
    # Given `column = value`, PostgreSQL expects a common value to be spread evenly, and reads the
    # table from its end. For a model that was retired, that is nearly all of the table.
    position = tuple_(column, Span.id)
    rows = rows.where(column.between(value, value), position >= (value, first))
    return rows.where(position <= (value, last)).order_by(column.desc(), Span.id.desc())


def _is_in_index(name: str, value: str) -> bool:
    return value == "error" if name == "status" else len(value) <= MAX_INDEXED_CHARS


def _other_conditions(session: Session, owner_id: int, wanted: SpanFilter) -> Conditions:
    found = [_has_text(session, wanted.q)] if wanted.q else []
    if wanted.trace_id:
        found.append(ids.starts_with(Span.key, ids.trace_key(owner_id, wanted.trace_id)))
    return found


def _has_text(session: Session, part: str) -> ColumnElement[bool]:
    """Payloads are JSON. A match that begins inside an escape, or is in a field's name, is none."""
    as_stored = orjson.dumps(part).decode()[1:-1]
    in_a_value = rf'(?<!\\)(?:\\\\)*{dialect.in_any_case(as_stored)}(?![a-zA-Z0-9_]{{0,32}}":)'
    in_ids = (dialect.contains(session, field, part) for field in (Span.trace_id, Span.span_id))
    in_payloads = (
        (field != "null")
        & dialect.contains(session, field, as_stored)
        & field.regexp_match(in_a_value)
        for field in (Span.input, Span.output)
    )
    return or_(*in_ids, *in_payloads)
