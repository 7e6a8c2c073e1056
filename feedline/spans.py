"""Spans, their logs, and evaluators' outputs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

from .connection import Connection
from .encoding import segment
from .errors import Json
from .results import Result
from .sender import Route, Sender, Stage

SPANS = "/api/v1/spans"
_PROBLEMS = "/api/v1/export-problems"

SpanKind = Literal["chat_completion", "responses", "deployment", "retrieval", "other"]
SpanStatus = Literal["ok", "error"]
OutputType = Literal["boolean", "number", "categorical", "string"]

_SPANS = Route("span", Stage.SPANS, lambda: SPANS, is_job=False, most_items=1000)


class SpanFields(TypedDict, total=False):
    name: str | None
    input: Any
    output: Any
    attributes: Mapping[str, Any] | None
    model: str | None
    user_id: str | int | None
    session_id: str | int | None
    status: SpanStatus | None
    error: str | None


class SpanFilter(TypedDict, total=False):
    trace_id: str | None
    kind: SpanKind | None
    name: str | None
    model: str | None
    user_id: str | None
    session_id: str | None
    status: SpanStatus | None
    error: str | None
    since: datetime | str | None
    until: datetime | str | None
    q: str | None
    key: str | None
    value: str | float | bool | None
    min: float | None
    max: float | None
    annotated_since: datetime | str | None
    annotated_until: datetime | str | None
    limit: int | None


class SpanIds(NamedTuple):
    trace_id: str
    span_id: str


class SpanAnnotation(Result):
    key: str
    value: Any
    identity_id: str | None
    occurred_at: datetime


class Correction(Result):
    value: Any
    explanation: str | None
    identity_id: str | None
    occurred_at: datetime


class Evaluation(Result):
    id: str
    name: str
    output_type: OutputType
    options: list[str] | None
    value: Any
    explanation: str | None
    created_at: datetime


class CorrectedEvaluation(Evaluation):
    corrections: list[Correction]
    effective_value: Any


class Span(Result):
    trace_id: str
    span_id: str
    parent_span_id: str | None
    log_id: int | None
    kind: SpanKind
    name: str | None
    model: str | None
    user_id: str | None
    session_id: str | None
    status: SpanStatus | None
    error: str | None
    input_text: str | None
    output_text: str | None
    messages: list[Json]
    input_message_count: int
    input: Any
    output: Any
    attributes: Json
    resource: Json
    annotations: list[SpanAnnotation]
    evaluations: list[CorrectedEvaluation]
    started_at: datetime | None
    ended_at: datetime | None
    created_at: datetime


class ExportProblem(Result):
    cause: str
    spans: int
    message: str
    last_seen_at: datetime


class SpanCalls:
    connection: Connection
    _sender: Sender

    def record_span(
        self,
        kind: SpanKind = "other",
        *,
        trace_id: str | None = None,
        span_id: str | None = None,
        **fields: Unpack[SpanFields],
    ) -> SpanIds:
        """Store a span in the background. Missing ids are made here, so a retry adds no span."""
        ids = SpanIds(
            os.urandom(16).hex() if trace_id is None else trace_id,
            os.urandom(8).hex() if span_id is None else span_id,
        )
        self._sender.put(_SPANS, {**ids._asdict(), "kind": kind, **fields})
        return ids

    def record_evaluation(
        self,
        trace_id: str,
        span_id: str,
        name: str,
        value: Any,
        *,
        output_type: OutputType,
        options: Sequence[str] | None = None,
        explanation: str | None = None,
    ) -> Evaluation:
        """Store an evaluator's output. This waits for the answer, whose `id` corrections name."""
        path = f"{_span_path(trace_id, span_id)}/evaluations"
        shape = {"name": name, "output_type": output_type, "options": options}
        body = shape | {"value": value, "explanation": explanation}
        return Evaluation(self.connection.send("POST", path, body, repeatable=True))

    def spans(self, **filters: Unpack[SpanFilter]) -> Iterator[Span]:
        """Newest first."""
        return map(Span, self.connection.pages(SPANS, filters))

    def span(self, trace_id: str, span_id: str) -> Span:
        return Span(self.connection.get(_span_path(trace_id, span_id)))

    def logs(self, **filters: Unpack[SpanFilter]) -> Iterator[Span]:
        """The spans of the kind `deployment`, newest first."""
        return map(Span, self.connection.pages("/api/v1/logs", filters))

    def log(self, log_id: int) -> Span:
        return Span(self.connection.get(f"/api/v1/logs/{log_id:d}"))

    def delete_trace(self, trace_id: str) -> None:
        """With its spans, evaluations and annotations."""
        self.connection.send("DELETE", f"/api/v1/traces/{segment(trace_id)}")

    def export_problems(self) -> list[ExportProblem]:
        """What OpenTelemetry exporters sent that could not be stored or gave no event."""
        return [ExportProblem(one) for one in self.connection.get(_PROBLEMS)["data"]]

    def clear_export_problems(self) -> None:
        self.connection.send("DELETE", _PROBLEMS, repeatable=True)


def _span_path(trace_id: str, span_id: str) -> str:
    return f"/api/v1/traces/{segment(trace_id)}/spans/{segment(span_id)}"
