"""Annotations as their spans see them: attached on arrival, shown, filtered by, and deleted."""

from collections.abc import Iterator, Sequence
from typing import cast

from sqlalchemy import ColumnElement, Row, Select, and_, false, func, or_, select, text, true
from sqlalchemy.orm import Session

from app.annotations import definitions, writing
from app.annotations.jobs import may_be_queued
from app.annotations.listing import value_conditions
from app.annotations.models import (
    HAS_VALUE,
    IS_LONG,
    IS_SHORT,
    PRECEDENCE,
    SPAN_KEY_BYTES,
    STAMP,
    SUBJECT_BYTES,
    Annotation,
)
from app.db import dialect
from app.traces import ids
from app.traces.feedback import MOST_SHOWN, Opinion, SpanAnnotation, SpanFeedback, ValueFilter
from app.traces.instants import to_micros

_MOST_VALUES = 64


class AnnotationsOnSpans:
    """Implements `app.traces.feedback.Feedback`."""

    def attach(self, session: Session, owner_id: int, span_keys: Sequence[bytes]) -> None:
        writing.end_waiting(session, owner_id, span_keys)

    def of_spans(self, session: Session, span_keys: Sequence[bytes]) -> dict[bytes, SpanFeedback]:
        found = {key: SpanFeedback() for key in span_keys}
        for annotation, place, total in _shown(session, span_keys) if span_keys else ():
            said = found[annotation.slot[:SPAN_KEY_BYTES]]
            if parent_id := annotation.parent_id:
                correction = Opinion.model_validate(annotation)
                said.corrections.setdefault(parent_id, []).append(correction)
                if place == 1:
                    said.correction_counts[parent_id] = total
                    said.effective_values[parent_id] = correction.value
            else:
                said.annotations.append(SpanAnnotation.model_validate(annotation))
                said.annotation_count += total if place == 1 else 0
        return found

    def span_rows(self, session: Session, owner_id: int, wanted: ValueFilter) -> list[Select[int]]:
        """One part for each stored value that matches, so that a rare one is found at once."""
        definitions.check_filter_key(session, owner_id, wanted.key)
        rows = cast(Select[int], select(Annotation.span_row)).where(
            Annotation.span_row.is_not(None)
        )
        rows = rows.where(Annotation.owner_id == owner_id, Annotation.key == wanted.key)
        timed = rows.where(*_period(wanted))
        matches = value_conditions(wanted.value, wanted.min, wanted.max)
        short = true() if dialect.is_sqlite(session) else text(IS_SHORT)
        values = _short_values(session, rows.where(short), wanted) if matches else None
        if values is None:
            return [timed.where(*matches)]
        long = false() if dialect.is_sqlite(session) else text(IS_LONG)
        by_value = [timed.where(short, Annotation.value == value) for value in values]
        return [*by_value, timed.where(long, *matches)]

    def delete_trace(self, session: Session, owner_id: int, trace_id: str) -> bool:
        deleted = writing.erase_trace(session, owner_id, ids.trace_key(owner_id, trace_id))
        return bool(deleted) or may_be_queued(
            session, owner_id, lambda request: request.shared["trace_id"] == trace_id
        )


def _period(wanted: ValueFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.annotated_since:
        yield Annotation.occurred_at >= to_micros(wanted.annotated_since)
    if wanted.annotated_until:
        yield Annotation.occurred_at < to_micros(wanted.annotated_until)


def _short_values(session: Session, rows: Select[int], wanted: ValueFilter) -> list[str] | None:
    """The distinct values that match, by a skip scan. None if the key has too many, as texts do."""
    lowest = rows.with_only_columns(Annotation.value).order_by(Annotation.value).limit(1)
    seen = select(lowest.scalar_subquery().label("value")).cte("seen", recursive=True)
    following = lowest.where(Annotation.value > seen.c.value).correlate(seen).scalar_subquery()
    seen = seen.union_all(select(following).where(seen.c.value.is_not(None)))
    first = select(seen.c.value).where(seen.c.value.is_not(None)).limit(_MOST_VALUES + 1).subquery()
    matches = value_conditions(wanted.value, wanted.min, wanted.max, first.c.value)
    found = session.execute(select(first.c.value, and_(*matches))).all()
    return None if len(found) > _MOST_VALUES else [value for value, is_match in found if is_match]


def _shown(session: Session, span_keys: Sequence[bytes]) -> Sequence[Row[Annotation, int, int]]:
    """Oldest first, each with its place among its subject's values and the count of those."""
    subject = func.substr(Annotation.slot, 1, SUBJECT_BYTES)
    ranked = (
        select(
            Annotation.id,
            func.row_number().over(partition_by=subject, order_by=PRECEDENCE).label("place"),
            func.count().over(partition_by=subject).label("total"),
        )
        .where(or_(*(ids.starts_with(Annotation.slot, key) for key in span_keys)), HAS_VALUE)
        .subquery()
    )
    shown = select(Annotation, ranked.c.place, ranked.c.total).join(
        ranked, ranked.c.id == Annotation.id
    )
    return session.execute(shown.where(ranked.c.place <= MOST_SHOWN).order_by(*STAMP)).all()
