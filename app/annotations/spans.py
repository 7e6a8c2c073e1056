"""Spans together with their annotations: arriving, shown and deleted."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.annotations import slots, writing
from app.annotations.models import HAS_VALUE, Annotation
from app.annotations.views import CorrectedEvaluation, Correction, SpanAnnotation, SpanDetail
from app.core.errors import NotFound
from app.traces import evaluations, ids, service
from app.traces.models import Evaluation, Span
from app.traces.service import NewSpan

D = TypeVar("D", bound=SpanDetail)


class TraceNotFound(NotFound):
    """No span and no pending annotation has this trace id."""

    code = "trace_not_found"


def receive(session: Session, owner_id: int, spans: Sequence[NewSpan]) -> list[bytes]:
    """Store them, and attach the annotations that waited. Gives the keys of those that are new."""
    new = service.store(session, owner_id, spans)
    writing.end_waiting(session, owner_id, new)
    return new


def delete_trace(session: Session, owner_id: int, trace_id: str) -> None:
    key = ids.trace_key(owner_id, trace_id)
    if not writing.erase_trace(session, owner_id, key) + service.delete_spans(session, key):
        raise TraceNotFound(f'The trace "{trace_id[:256]}" was not found. Check its id.')


def describe(session: Session, spans: Sequence[Span], view: type[D]) -> list[D]:
    details = {span.key: view.model_validate(span) for span in spans}
    for span in spans:
        details[span.key].log_id = span.id if span.kind == "deployment" else None
    corrections = defaultdict(list)
    for annotation in _oldest_first(session, list(details)):
        if annotation.parent_id:
            corrections[annotation.parent_id].append(Correction.model_validate(annotation))
        else:
            shown = SpanAnnotation.model_validate(annotation)
            details[slots.span_of(annotation.slot)].annotations.append(shown)
    for evaluation in evaluations.of_spans(session, list(details)):
        corrected = _corrected(evaluation, corrections[evaluation.id])
        details[evaluation.span_key].evaluations.append(corrected)
    return list(details.values())


def _oldest_first(session: Session, span_keys: Sequence[bytes]) -> Sequence[Annotation]:
    if not span_keys:
        return []
    of_spans = or_(*(ids.starts_with(Annotation.slot, key) for key in span_keys))
    found = session.scalars(select(Annotation).where(of_spans, HAS_VALUE))
    return sorted(found, key=lambda row: (row.occurred_at, row.job_id, row.position))


def _corrected(evaluation: Evaluation, corrections: list[Correction]) -> CorrectedEvaluation:
    shown = CorrectedEvaluation.model_validate(evaluation)
    shown.corrections = corrections
    shown.effective_value = corrections[-1].value if corrections else shown.value
    return shown
