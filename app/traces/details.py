"""A span as clients read it: with its messages, annotations, evaluations and their corrections.

The models are the OpenAPI document's. The answer itself is built as plain objects, so that a span's
stored JSON goes out as it is: parsed, it could take a hundred times the memory.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from orjson import Fragment
from pydantic import Field
from sqlalchemy.orm import Session

from app.core.schemas import Output
from app.traces import evaluations
from app.traces.feedback import MOST_SHOWN, Feedback, Opinion, SpanAnnotation, SpanFeedback
from app.traces.instants import StoredTime
from app.traces.messages import Message, readable
from app.traces.models import Evaluation, Span
from app.traces.schemas import EvaluationOut, SpanKind, SpanStatus
from app.traces.values import Value


class CorrectedEvaluation(EvaluationOut):
    corrections: list[Opinion] = Field([], description=f"Up to {MOST_SHOWN}, oldest first.")
    correction_count: int = 0
    effective_value: Value = Field(False, description="The latest correction, else `value`.")


class SpanSummary(Output):
    """All of a span but its payloads."""

    trace_id: str
    span_id: str
    parent_span_id: str | None
    kind: SpanKind
    name: str | None
    model: str | None
    user_id: str | None
    session_id: str | None
    status: SpanStatus | None = Field(description="Null for a span stored by Feedline 0.1.")
    error: str | None
    started_at: StoredTime | None
    ended_at: StoredTime | None
    created_at: StoredTime
    log_id: int | None = None
    annotations: list[SpanAnnotation] = Field(
        [], description=f"Up to {MOST_SHOWN} for each key, oldest first."
    )
    annotation_count: int = Field(0, description="`GET /api/v1/annotations` lists them all.")
    evaluations: list[CorrectedEvaluation] = Field([], description="Oldest first.")


class SpanDetail(SpanSummary):
    input_text: str | None = Field(description="Of a chat, the user's last turn.")
    output_text: str | None = Field(description="Of a chat, the answer or the tools that it calls.")
    messages: list[Message] = Field(description="The input's turns, then the output's.")
    input_message_count: int = Field(description="How many of `messages` are the input's.")
    input: Any
    output: Any
    attributes: dict[str, Any]
    resource: dict[str, Any] = Field(description="OTLP resource attributes.")


class LogOut(SpanDetail):
    id: int


def describe(session: Session, feedback: Feedback, spans: Sequence[Span]) -> list[dict[str, Any]]:
    """A `SpanDetail` for each, for `orjson.dumps`."""
    keys = [span.key for span in spans]
    said = feedback.of_spans(session, keys)
    judged = defaultdict(list)
    for evaluation in evaluations.of_spans(session, keys):
        judged[evaluation.span_key].append(_corrected(evaluation, said[evaluation.span_key]))
    return [_summary(span, said[span.key], judged[span.key]) | _payloads(span) for span in spans]


def describe_logs(
    session: Session, feedback: Feedback, spans: Sequence[Span]
) -> list[dict[str, Any]]:
    return [{"id": one["log_id"], **one} for one in describe(session, feedback, spans)]


def _summary(span: Span, said: SpanFeedback, judged: list[CorrectedEvaluation]) -> dict[str, Any]:
    summary = SpanSummary.model_validate(span)
    summary.log_id = span.id if span.kind == "deployment" else None
    summary.annotations, summary.annotation_count = said.annotations, said.annotation_count
    summary.evaluations = judged
    return summary.model_dump(mode="json")


def _payloads(span: Span) -> dict[str, Any]:
    read = readable(span)
    return {
        "input_text": read.input_text,
        "output_text": read.output_text,
        "messages": read.prompt + read.answer,
        "input_message_count": len(read.prompt),
        "input": Fragment(span.input),
        "output": Fragment(span.output),
        "attributes": Fragment(span.attributes),
        "resource": Fragment(span.resource),
    }


def _corrected(evaluation: Evaluation, said: SpanFeedback) -> CorrectedEvaluation:
    shown = CorrectedEvaluation.model_validate(evaluation)
    shown.corrections = said.corrections.get(evaluation.id, [])
    shown.correction_count = said.correction_counts.get(evaluation.id, 0)
    shown.effective_value = said.effective_values.get(evaluation.id, shown.value)
    return shown
