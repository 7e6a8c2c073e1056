from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, RootModel, model_validator
from pydantic_core import PydanticCustomError, from_json, to_json

from app.core.schemas import Input, Output
from app.traces.ids import SpanId, TraceId
from app.traces.values import Name, Options, Remark, SentValue, Value

SpanKind = Literal["chat_completion", "responses", "deployment", "retrieval", "other"]
SpanStatus = Literal["ok", "error"]
ProblemCause = Literal[
    "span_rejected", "unknown_project", "dataset_archived", "no_event", "partial_event"
]
OutputType = Literal["boolean", "number", "categorical", "string"]

FromJson = BeforeValidator(lambda stored: from_json(stored))

_FROM_ATTRIBUTES = "By default, what the attributes say."


def as_json(value: Any) -> bytes:
    """JSON has no NaN and no bytes, so they are kept as strings."""
    return to_json(value, inf_nan_mode="strings", bytes_mode="base64")


class SpanIn(Input):
    trace_id: TraceId | None = None
    span_id: SpanId | None = None
    kind: SpanKind
    name: Remark | None = None
    input: Any = None
    output: Any = None
    attributes: dict[str, Any] | None = None
    model: Remark | None = Field(None, description=_FROM_ATTRIBUTES)
    user_id: Remark | None = Field(None, description=_FROM_ATTRIBUTES)
    session_id: Remark | None = Field(None, description=_FROM_ATTRIBUTES)
    status: SpanStatus | None = Field(None, description="By default `ok`, unless `error` is given.")
    error: Remark | None = None

    @model_validator(mode="after")
    def _no_error_when_ok(self) -> Self:
        if self.status == "ok" and self.error:
            raise PydanticCustomError("status", "Give error with the status 'error', not with 'ok'")
        return self


class SpansIn(Input):
    items: list[SpanIn] = Field(min_length=1, max_length=1000)


class SpanOrSpans(RootModel[SpanIn | SpansIn]):
    model_config = ConfigDict(defer_build=True)


class Telemetry(Output):
    trace_id: str
    span_id: str


class SpanReceipt(Output):
    telemetry: Telemetry
    log_id: int | None


class SpanReceipts(Output):
    data: list[SpanReceipt]


class ExportProblemOut(Output):
    cause: ProblemCause
    spans: int = Field(description="How many met it. A span that is sent again counts again.")
    message: str = Field(description="The latest, with its fix.")
    last_seen_at: datetime


class ExportProblems(Output):
    data: list[ExportProblemOut]


class EvaluationIn(Input):
    name: Name
    output_type: OutputType
    options: Options | None = None
    value: SentValue
    explanation: Remark | None = None

    @model_validator(mode="after")
    def _options_fit_the_type(self) -> Self:
        if (self.output_type == "categorical") != (self.options is not None):
            raise PydanticCustomError(
                "options", "Give options with the output type 'categorical', and with no other"
            )
        return self


class EvaluationOut(Output):
    id: str = Field(description="What a correction gives as `parent_annotation_id`.")
    name: str
    output_type: OutputType
    options: Annotated[list[str] | None, FromJson]
    value: Annotated[Value, FromJson]
    explanation: str | None
    created_at: datetime
