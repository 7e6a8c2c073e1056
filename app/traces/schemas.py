from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError, from_json, to_json

from app.core.schemas import Input, Output
from app.http.pagination import PageQuery
from app.traces.ids import SpanId, TraceId
from app.traces.instants import StoredTime
from app.traces.values import Name, Options, Remark, SentValue, Value

SpanKind = Literal["chat_completion", "responses", "deployment", "retrieval", "other"]
OutputType = Literal["boolean", "number", "categorical", "string"]

FromJson = BeforeValidator(lambda stored: from_json(stored))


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


class Telemetry(Output):
    trace_id: str
    span_id: str


class SpanReceipt(Output):
    telemetry: Telemetry
    log_id: int | None


class SpanOut(Output):
    trace_id: str
    span_id: str
    parent_span_id: str | None
    kind: SpanKind
    name: str | None
    input: Annotated[Any, FromJson]
    output: Annotated[Any, FromJson]
    attributes: Annotated[dict[str, Any], FromJson]
    resource: Annotated[dict[str, Any], FromJson] = Field(description="OTLP resource attributes.")
    started_at: StoredTime | None
    ended_at: StoredTime | None
    created_at: StoredTime


class SpanQuery(PageQuery):
    trace_id: TraceId | None = None
    kind: SpanKind | None = None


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
