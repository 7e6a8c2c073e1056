"""Annotations as their spans see them: attached on arrival, shown, and deleted with the trace."""

from collections.abc import Sequence

from sqlalchemy import Row, func, or_, select
from sqlalchemy.orm import Session

from app.annotations import writing
from app.annotations.jobs import may_be_queued
from app.annotations.models import (
    HAS_VALUE,
    PRECEDENCE,
    SPAN_KEY_BYTES,
    STAMP,
    SUBJECT_BYTES,
    Annotation,
)
from app.traces import ids
from app.traces.feedback import MOST_SHOWN, Opinion, SpanAnnotation, SpanFeedback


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

    def delete_trace(self, session: Session, owner_id: int, trace_id: str) -> bool:
        deleted = writing.erase_trace(session, owner_id, ids.trace_key(owner_id, trace_id))
        return bool(deleted) or may_be_queued(
            session, owner_id, lambda request: request.shared["trace_id"] == trace_id
        )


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
