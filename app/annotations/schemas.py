"""What clients send: definitions, annotations and removals."""

from typing import Annotated, Self

from pydantic import AwareDatetime, Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

from app.core.errors import pattern
from app.core.schemas import NO_NUL, Input
from app.traces.ids import SpanId, TraceId
from app.traces.instants import EPOCH
from app.traces.values import MAX_CHARS, Name, Options, Remark, SentValue, ValueType

MAX_ENTRIES = 10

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
        if self.type.endswith("_select") != (self.options is not None):
            raise _wrong("Give options with single_select and multi_select, and no other type")
        if self.type != "range" and (self.min, self.max) != (None, None):
            raise _wrong("Only the type range takes min and max")
        if self.type == "range" and (self.min is None or self.max is None or self.min > self.max):
            raise _wrong("The type range needs min and max, with min not above max")
        return self


class DefinitionIn(DefinitionChange):
    key: DefinitionKey


class _Subject(Input):
    key: Reference | None = Field(None, description="A definition's key.")
    parent_annotation_id: Reference | None = Field(None, description="An evaluation's id.")
    value: SentValue = None
    explanation: Remark | None = Field(None, description="Only with `parent_annotation_id`.")

    @model_validator(mode="after")
    def _never_a_mix(self) -> Self:
        if (self.key is None) == (self.parent_annotation_id is None):
            raise _wrong("Give key, or parent_annotation_id to correct an evaluator, but not both")
        if self.key is not None and self.explanation is not None:
            raise _wrong("An explanation goes with parent_annotation_id, not with key")
        return self


class Entry(_Subject):
    value: SentValue


class Reviewer(Input):
    identity_id: Reference | None = Field(None, description="Without it, the anonymous reviewer.")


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


class Item(_Subject):
    """One line of a batch. A request for one span becomes these too."""

    trace_id: TraceId
    span_id: SpanId
    identity_id: Reference | None = None
    occurred_at: Annotated[AwareDatetime, Field(ge=EPOCH)] | None = Field(
        None, description="The latest wins. By default, and at most, when the batch was accepted."
    )
    remove: bool = Field(False, description="In place of a value.")

    @model_validator(mode="after")
    def _value_or_removal(self) -> Self:
        if self.remove and (self.value is not None or self.explanation is not None):
            raise _wrong('"remove": true stands in place of a value and its explanation')
        return self


class BatchIn(Input):
    items: list[Item] = Field(min_length=1)
