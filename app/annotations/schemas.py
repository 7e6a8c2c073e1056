"""What clients send and read: definitions, annotations, removals and the summary."""

from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic_core import PydanticCustomError

from app.core.errors import pattern
from app.core.schemas import NO_NUL, Input, Output
from app.http.pagination import PageQuery, cursor_field
from app.traces.feedback import AnnotationSource, Opinion
from app.traces.ids import SpanId, TraceId
from app.traces.instants import EPOCH
from app.traces.schemas import FromJson
from app.traces.values import MAX_CHARS, Name, Options, Remark, SentValue, ValueType, plain_number

MAX_ENTRIES = 10

_FROM_AN_EXPORT = "Ignored, so that an export can be sent as it is."
_FITS_A_PATH = pattern(r"^[^\x00-\x1f/]*$", "Leave out '/' and control characters")

DefinitionKey = Annotated[
    str, StringConstraints(min_length=1, max_length=128, pattern=_FITS_A_PATH)
]
Reference = Annotated[str, StringConstraints(min_length=1, max_length=MAX_CHARS, pattern=NO_NUL)]


def _wrong(message: str) -> PydanticCustomError:
    return PydanticCustomError("shape", message)


class DefinitionChange(Input):
    key: DefinitionKey | None = Field(None, description="If given, the same as in the path.")
    title: Name
    type: ValueType
    options: Options | None = None
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _fields_fit_the_type(self) -> Self:
        if self.title.isspace():
            raise _wrong("Give a title that is more than spaces")
        if self.type.endswith("_select") != (self.options is not None):
            raise _wrong("Give options with single_select and multi_select, and no other type")
        if self.type != "range" and (self.min, self.max) != (None, None):
            raise _wrong("Only the type range takes min and max")
        if self.type == "range" and (self.min is None or self.max is None or self.min > self.max):
            raise _wrong("The type range needs min and max, with min not above max")
        return self


class DefinitionIn(DefinitionChange):
    key: DefinitionKey

    @model_validator(mode="after")
    def _key_is_plain(self) -> Self:
        if self.key != self.key.strip() or self.key in (".", ".."):
            raise _wrong("A key has no space at either end, and is not '.' or '..'")
        return self


class _Subject(Input):
    key: Reference | None = Field(None, description="A definition's key.")
    parent_annotation_id: Reference | None = Field(None, description="An evaluation's id.")
    value: SentValue = None
    explanation: Remark | None = None

    @model_validator(mode="after")
    def _never_a_mix(self) -> Self:
        if (self.key is None) == (self.parent_annotation_id is None):
            raise _wrong("Give key, or parent_annotation_id to correct an evaluator, but not both")
        return self


class Entry(_Subject):
    value: SentValue


class Reviewer(Input):
    identity_id: Reference | None = Field(
        None, description="By default the name of the API key, else the anonymous reviewer."
    )


class AnnotateIn(Input):
    annotations: list[Entry] = Field(min_length=1, max_length=MAX_ENTRIES)
    metadata: Reviewer | None = None


class RemoveIn(Input):
    keys: Annotated[list[Reference], Field(max_length=MAX_ENTRIES)] | None = None
    parent_annotation_ids: Annotated[list[Reference], Field(max_length=MAX_ENTRIES)] | None = None
    metadata: Reviewer | None = None
    all_reviewers: bool = False

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.keys or self.parent_annotation_ids):
            raise _wrong("Name what to remove, in keys or parent_annotation_ids")
        return self


class AnnotationItem(_Subject):
    """One line of a batch. A request for one span becomes these too."""

    trace_id: TraceId
    span_id: SpanId
    identity_id: Reference | None = None
    occurred_at: Annotated[AwareDatetime, Field(ge=EPOCH)] | None = Field(
        None, description="The latest wins. By default, and at most, when the batch was accepted."
    )
    remove: bool = Field(False, description="In place of a value.")
    source: AnnotationSource | None = Field(
        None, description="Only a `write` key may give another than its own."
    )
    input_text: str | None = Field(None, description=_FROM_AN_EXPORT)
    output_text: str | None = Field(None, description=_FROM_AN_EXPORT)

    @model_validator(mode="after")
    def _value_or_removal(self) -> Self:
        if self.remove and (self.value is not None or self.explanation is not None):
            raise _wrong('"remove": true stands in place of a value and its explanation')
        return self


class BatchIn(Input):
    items: list[AnnotationItem] = Field(min_length=1)


Bound = Annotated[int | float, AfterValidator(plain_number)]


class DefinitionOut(Output):
    key: str
    title: str
    type: ValueType
    options: Annotated[list[str] | None, FromJson]
    min: Bound | None
    max: Bound | None


class AnnotationOut(Opinion):
    id: int = Field(description="A value that replaces this one has a new id.")
    trace_id: str
    span_id: str
    key: str | None = Field(description="Null for the correction of an evaluator.")
    parent_annotation_id: str | None = Field(validation_alias="parent_id")
    evaluator: str | None
    pending: Annotated[bool, BeforeValidator(bool)] = Field(
        validation_alias="awaited_span", description="Its span has not arrived."
    )


class AnnotationFilter(Input):
    key: Reference | None = None
    value: Remark | None = Field(None, description="Equal to this, or with this among its options.")
    min: float | None = Field(None, description="A number of at least this.")
    max: float | None = Field(None, description="A number of at most this.")
    identity_id: Reference | None = None
    source: AnnotationSource | None = None
    trace_id: TraceId | None = None
    span_id: SpanId | None = None
    pending: bool | None = None
    since: datetime | None = Field(None, description="The earliest `occurred_at`.")
    until: datetime | None = Field(None, description="Only those that occurred before this.")


class AnnotationQuery(AnnotationFilter, PageQuery):
    cursor: str | None = cursor_field(r"^[0-9]{1,18}-[0-9]{1,18}$")


class AnnotationExportQuery(AnnotationFilter):
    profile: Literal["full", "chat", "preference"] = "full"
    format: Literal["jsonl", "csv", "parquet"] = "jsonl"


class SummaryQuery(Input):
    key: Reference | None = None
    since: date | None = Field(None, description="The first day, in UTC.")


class ValueCount(Output):
    value: bool | int | float | str
    count: int


class DayCount(Output):
    day: date
    count: int
    values: list[ValueCount]


class KeySummary(Output):
    key: str
    title: str
    type: ValueType
    count: int
    pending: int = Field(description="How many of them wait for their span.")
    values: list[ValueCount] = Field(
        description="None for texts. Numbers are rounded to four digits and two decimals."
    )
    days: list[DayCount]


class EvaluatorSummary(Output):
    name: str
    evaluations: int
    corrected: int = Field(description="How many of them have another effective value.")
    correction_rate: float


class Summary(Output):
    keys: list[KeySummary]
    evaluators: list[EvaluatorSummary] = Field(description="Over all time, whatever the filters.")
