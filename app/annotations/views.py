"""What clients read: definitions, annotations, span details and the summary."""

from datetime import date, datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from app.annotations.schemas import Reference
from app.core.schemas import Input, Output
from app.http.pagination import PageQuery, cursor_field
from app.traces.feedback import Opinion
from app.traces.schemas import FromJson
from app.traces.values import ValueType, plain_number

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


class AnnotationQuery(PageQuery):
    cursor: str | None = cursor_field(r"^[0-9]{1,18}-[0-9]{1,18}$")
    key: Reference | None = None
    identity_id: Reference | None = None
    pending: bool | None = None
    since: datetime | None = Field(None, description="The earliest `occurred_at`.")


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
    corrected: int = Field(description="How many of them have a correction.")
    correction_rate: float


class Summary(Output):
    keys: list[KeySummary]
    evaluators: list[EvaluatorSummary] = Field(description="Over all time, whatever the filters.")
