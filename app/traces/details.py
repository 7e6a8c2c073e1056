"""A span as clients read it: with its annotations, evaluations and their corrections."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import Field
from sqlalchemy.orm import Session

from app.traces import evaluations
from app.traces.feedback import MOST_SHOWN, Feedback, Opinion, SpanAnnotation, SpanFeedback
from app.traces.models import Evaluation, Span
from app.traces.schemas import EvaluationOut, SpanOut
from app.traces.values import Value


class CorrectedEvaluation(EvaluationOut):
    corrections: list[Opinion] = Field([], description=f"Up to {MOST_SHOWN}, oldest first.")
    correction_count: int = 0
    effective_value: Value = Field(False, description="The latest correction, else `value`.")


class SpanDetail(SpanOut):
    log_id: int | None = None
    annotations: list[SpanAnnotation] = Field(
        [], description=f"Up to {MOST_SHOWN} for each key, oldest first."
    )
    annotation_count: int = Field(0, description="`GET /api/v1/annotations` lists them all.")
    evaluations: list[CorrectedEvaluation] = Field([], description="Oldest first.")


class LogOut(SpanDetail):
    id: int


D = TypeVar("D", bound=SpanDetail)


def describe(session: Session, feedback: Feedback, spans: Sequence[Span], view: type[D]) -> list[D]:
    details = {span.key: view.model_validate(span) for span in spans}
    said = feedback.of_spans(session, list(details))
    for span in spans:
        detail = details[span.key]
        detail.log_id = span.id if span.kind == "deployment" else None
        detail.annotations = said[span.key].annotations
        detail.annotation_count = said[span.key].annotation_count
    for evaluation in evaluations.of_spans(session, list(details)):
        corrected = _corrected(evaluation, said[evaluation.span_key])
        details[evaluation.span_key].evaluations.append(corrected)
    return list(details.values())


def _corrected(evaluation: Evaluation, said: SpanFeedback) -> CorrectedEvaluation:
    shown = CorrectedEvaluation.model_validate(evaluation)
    shown.corrections = said.corrections.get(evaluation.id, [])
    shown.correction_count = said.correction_counts.get(evaluation.id, 0)
    shown.effective_value = said.effective_values.get(evaluation.id, shown.value)
    return shown
