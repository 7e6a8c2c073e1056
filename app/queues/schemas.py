"""The shapes that orq.ai's SDKs send and require, with Feedline's own fields beside them."""

import json
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    RootModel,
    StringConstraints,
    model_validator,
)
from pydantic_core import PydanticCustomError

from app.annotations.schemas import Reference
from app.core.errors import pattern
from app.core.schemas import MAX_ID, Input, Output
from app.traces.filters import SpanFilter
from app.traces.ids import SpanId, TraceId
from app.traces.values import Remark

T = TypeVar("T")

MAX_ITEMS_PER_REQUEST = 1000
MAX_KEYS = 100
MAX_REVIEWERS_PER_ITEM = 100

TextId = Annotated[str, BeforeValidator(str)]
Keys = Annotated[
    list[Reference],
    Field(max_length=MAX_KEYS, description="The keys to ask for. If none, every definition."),
]
ReviewersPerItem = Annotated[int, Field(ge=1, le=MAX_REVIEWERS_PER_ITEM)]
_NOT_BLANK = pattern(r"^[^\x00]*[^\x00\s][^\x00]*$", "Give a name that is more than spaces")
DisplayName = Annotated[str, StringConstraints(max_length=256, pattern=_NOT_BLANK)]
_Cursor = Annotated[
    str, StringConstraints(pattern=pattern(r"^[0-9]{1,17}$", "Give the _id of an entry"))
]


class QueueChange(Input):
    """What is left out, or null, stays as it is."""

    display_name: DisplayName | None = None
    description: Remark | None = None
    project_id: Remark | None = Field(None, description="Any text. It is only stored.")
    human_review_ids: Keys | None = None
    reviewers_per_item: ReviewersPerItem | None = None


class QueueIn(QueueChange):
    """A new queue."""

    display_name: DisplayName


class _Identified(Output):
    model_config = ConfigDict(serialize_by_alias=True)

    id: TextId = Field(serialization_alias="_id")
    workspace_id: str = Field(description="The owner.")


class QueueMetadata(Output):
    items_count: int
    done_count: int


class QueueOut(_Identified):
    display_name: str
    description: str
    project_id: str | None
    human_review_ids: list[str]
    reviewers_per_item: int
    metadata: QueueMetadata
    updated_by_id: str | None
    created: datetime
    updated: datetime
    completed_at: datetime | None = Field(description="When its last open item was done.")


class ItemOut(_Identified):
    annotation_queue_id: TextId
    type: Literal["span"] = "span"
    trace_id: str
    span_id: str
    used_human_review_ids: list[str] = Field(description="Those that a reviewer has answered.")
    done_by: list[str]
    completed_at: datetime | None


class ListedItem(ItemOut):
    disputed_keys: list[str] = Field(description="Those on which its reviewers differ.")
    input_preview: str | None = Field(
        description="The start of its span's `input_text`. Null for a very large span."
    )


class HeldItem(ItemOut):
    held_until: datetime


class Items(RootModel[list[ItemOut]]):
    model_config = ConfigDict(defer_build=True)


class ListQuery(Input):
    limit: int = Field(10, ge=1, le=200)
    starting_after: _Cursor | None = Field(None, description="The last `_id` of the page before.")
    ending_before: _Cursor | None = Field(None, description="The first `_id` of the page after.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.starting_after and self.ending_before:
            raise PydanticCustomError("shape", "Give starting_after or ending_before, not both")
        return self


class QueueQuery(ListQuery):
    search: Remark | None = Field(None, description="A part of the name, in any letter case.")
    updated_by: Remark | None = Field(None, description="Names of API keys, between commas.")


class ItemQuery(ListQuery):
    done: bool | None = None
    disputed: bool | None = Field(None, description="Its reviewers gave different values.")


class ListOut(Output, Generic[T]):
    object: Literal["list"] = "list"
    data: list[T]
    has_more: bool


class SpanRef(Input):
    trace_id: TraceId
    span_id: SpanId


class AddItemsIn(Input):
    items: list[SpanRef] = Field(min_length=1, max_length=MAX_ITEMS_PER_REQUEST)


class RemoveItemsIn(Input):
    span_ids: list[SpanId] = Field(min_length=1, max_length=MAX_ITEMS_PER_REQUEST)
    trace_id: TraceId | None = Field(None, description="Without it, those spans of any trace.")


def _as_in_a_query(given: Any) -> Any:
    """So that a list's filters fill a queue as they are, with dates and numbers as text or not."""
    if not isinstance(given, dict):
        return given
    if isinstance(given.get("value"), int | float):
        given = given | {"value": json.dumps(given["value"])}
    return SpanFilter.model_validate(given, strict=False)


FilterIn = Annotated[SpanFilter, BeforeValidator(_as_in_a_query)]


class FillIn(Input):
    filter: FilterIn
    limit: int | None = Field(None, ge=1, le=MAX_ID, description="Only this many, the newest.")


class ReviewerProgress(Output):
    identity_id: str
    done: int
    skipped: int


class KeyAgreement(Output):
    key: str
    compared: int = Field(description="Items on which two or more reviewers gave it a value.")
    agreed: int = Field(description="Those on which all of them gave the same.")
    agreement: float | None


class QueueProgress(Output):
    items: int
    done: int
    disputed: int
    reviewers: list[ReviewerProgress] = Field(description="The 200 who have done the most.")
    keys: list[KeyAgreement]
