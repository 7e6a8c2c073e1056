import re
from datetime import datetime
from operator import attrgetter
from typing import Annotated, Any, Literal, Protocol, Self, TypeVar

from pydantic import AfterValidator, AliasChoices, ConfigDict, Field, RootModel, model_validator
from pydantic_core import PydanticCustomError

from app.accounts.service import Caller
from app.core.schemas import MAX_ID, NO_NUL, Input, Output, Storable
from app.http.pagination import PageQuery
from app.searches.models import State

MAX_RESULTS = 100

_UNADDRESSABLE = re.compile(r"[\0-\x1f]|^/|/(review|promote|)$|(^|/)\.\.?(/|$)")


class _Ranked(Protocol):
    @property
    def rank(self) -> int: ...


R = TypeVar("R", bound=_Ranked)


def _addressable(event_id: str) -> str:
    if _UNADDRESSABLE.search(event_id):
        raise PydanticCustomError(
            "event_id",
            "No URL could address an id with a control character, a '/' at either end, "
            "a part that is '.' or '..', or the ending '/review' or '/promote'",
        )
    return event_id


def _by_rank(entries: list[R]) -> list[R]:
    if len({entry.rank for entry in entries}) < len(entries):
        raise PydanticCustomError("rank", "Give each rank once")
    return sorted(entries, key=attrgetter("rank"))


ShortText = Annotated[str, Field(min_length=1, max_length=256)]
EventId = Annotated[
    ShortText,
    Field(description="Your own id for the search, unique in the dataset."),
    AfterValidator(_addressable),
]
Rank = Annotated[int, Field(ge=1, le=MAX_ID, description="The best result has rank 1.")]


class Result(Input):
    rank: Rank
    text: str
    metadata: dict[str, Any] | None = None


Results = Annotated[list[Result], Field(max_length=MAX_RESULTS), AfterValidator(_by_rank)]


class SearchContext(Input):
    model: ShortText | None = Field(None, description="What did the search.")
    metadata: dict[str, Any] | None = None
    trace_id: ShortText | None = None
    span_id: ShortText | None = None


class Search(SearchContext):
    query: str
    results: Results


class EventIn(Search):
    event_id: EventId


class EventsIn(Input):
    items: list[EventIn]


class OneOrMany(RootModel[EventIn | EventsIn]):
    model_config = ConfigDict(defer_build=True)


class Judgment(Input):
    rank: Rank
    relevant: bool


class Review(Input):
    judgments: Annotated[list[Judgment], Field(max_length=MAX_RESULTS), AfterValidator(_by_rank)]
    missing_positives: list[str] = Field(
        [], max_length=MAX_RESULTS, description="Passages that the search should have found."
    )


class ReviewIn(Review):
    expected_revision: int | None = Field(
        None, ge=0, description="The `review_revision` that this replaces; 0 for none."
    )
    identity_id: Annotated[ShortText, Field(pattern=NO_NUL)] | None = Field(
        None,
        # A review that was read can be sent back as it is.
        validation_alias=AliasChoices("identity_id", "reviewer"),
        description="The reviewer. By default the name of the API key.",
    )

    def sent_by(self, caller: Caller) -> Self:
        return self.model_copy(update={"identity_id": caller.acting_as(self.identity_id)})


class ReviewOut(Review):
    reviewer: str | None = Field(description="Who saved this revision, if they have a name.")


class PromotionItem(SearchContext):
    """An `event_id`. With `query` and `results` it carries the event too."""

    event_id: EventId
    query: str | None = None
    results: Results | None = None
    review: ReviewIn | None = Field(
        None, description="To replace another review, it needs `expected_revision`."
    )

    @model_validator(mode="after")
    def _whole_event_or_none(self) -> Self:
        if self.query is None or self.results is None:
            given = (getattr(self, name) for name in Search.model_fields)
            if any(value is not None for value in given):
                raise PydanticCustomError("event", "To carry the event, give query and results")
        return self

    def sent_by(self, caller: Caller) -> Self:
        if self.review is None or caller.name is None:
            return self
        return self.model_copy(update={"review": self.review.sent_by(caller)})


class PromotionsIn(Input):
    items: list[PromotionItem]


class SignalIn(Input):
    event_id: EventId
    rank: Rank
    kind: Literal["click", "helpful", "not_helpful"]
    identity_id: Storable | None = Field(
        None, min_length=1, max_length=3000, description="Without it, the anonymous user."
    )


class SignalsIn(Input):
    items: list[SignalIn]


class SignalCount(Output):
    rank: int
    kind: str = Field(description="`click`, `helpful` or `not_helpful`.")
    count: int = Field(description="Of users. Only a user's latest verdict counts.")


class SuggestedReview(Output):
    judgments: list[Judgment]


class EventOut(Output):
    event_id: str
    query: str
    results: list[Result]
    model: str | None
    metadata: dict[str, Any] | None
    trace_id: str | None
    span_id: str | None
    state: State = Field(description="`promoted` means that the current review is.")
    review: ReviewOut | None
    review_revision: int = Field(description="0 until the first review.")
    signals: list[SignalCount] = Field([], description="By rank and kind.")
    suggested_review: SuggestedReview | None = Field(
        None, description="What the signals say. To accept it, send it as the review."
    )
    created_at: datetime


class EventQuery(PageQuery):
    state: State | None = None
    suggested: bool | None = Field(None, description="Whether it has a `suggested_review`.")
