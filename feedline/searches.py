"""Retrieval events, end users' signals on them, their reviews, and promotion."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict, Unpack

from .batches import Batch, queue_batch
from .encoding import segment
from .errors import Json
from .jobs import Job, queue_job
from .projects import DatasetAddress
from .results import Result
from .sender import Route, Stage

State = Literal["unreviewed", "reviewed", "promoted"]
SignalKind = Literal["click", "helpful", "not_helpful"]


class SearchFields(TypedDict, total=False):
    model: str | None
    metadata: Mapping[str, Any] | None
    trace_id: str | None
    span_id: str | None


class EventFilter(TypedDict, total=False):
    state: State | None
    suggested: bool | None
    limit: int | None


class SearchResult(Result):
    rank: int
    text: str
    metadata: Json | None


class Judgment(Result):
    rank: int
    relevant: bool


class Review(Result):
    judgments: list[Judgment]
    missing_positives: list[str]
    reviewer: str | None


class SignalCount(Result):
    rank: int
    kind: SignalKind
    count: int


class SuggestedReview(Result):
    judgments: list[Judgment]


class RetrievalEvent(Result):
    event_id: str
    query: str
    results: list[SearchResult]
    model: str | None
    metadata: Json | None
    trace_id: str | None
    span_id: str | None
    state: State
    review: Review | None
    review_revision: int
    signals: list[SignalCount]
    suggested_review: SuggestedReview | None
    created_at: datetime


class SearchCalls(DatasetAddress):
    def record_search(
        self,
        query: str,
        results: Sequence[str | Mapping[str, Any]],
        *,
        event_id: str | None = None,
        **fields: Unpack[SearchFields],
    ) -> str:
        """Record a search in the background, and give its `event_id`.

        A result is a text, or a mapping with `text`. Its `rank` is its place, unless it has one.
        """
        event_id = uuid.uuid4().hex if event_id is None else event_id
        event = {"event_id": event_id, "query": query, "results": results, **fields}
        route = Route(f"search in {self._path or self!r}", Stage.SEARCHES, self._events_path)
        self._sender.put(route, event, _with_ranks)
        return event_id

    def record_searches(self, batch: Batch, *, idempotency_key: str | None = None) -> Job:
        """Record retrieval events as one job."""
        return queue_batch(self.connection, self._events_path(), batch, idempotency_key)

    def signal(
        self,
        event_id: str,
        rank: int,
        kind: SignalKind = "click",
        *,
        identity_id: str | int | None = None,
    ) -> None:
        """Record what an end user did with a result, in the background."""
        route = Route(f"signal in {self._path or self!r}", Stage.SIGNALS, self._signals_path)
        signal = {"event_id": event_id, "rank": rank, "kind": kind, "identity_id": identity_id}
        self._sender.put(route, signal)

    def signal_batch(self, batch: Batch, *, idempotency_key: str | None = None) -> Job:
        """Record signals as one job."""
        return queue_batch(self.connection, self._signals_path(), batch, idempotency_key)

    def events(self, **filters: Unpack[EventFilter]) -> Iterator[RetrievalEvent]:
        """Oldest first."""
        path = f"{self.path()}/retrieval-events"
        return map(RetrievalEvent, self.connection.pages(path, filters))

    def event(self, event_id: str) -> RetrievalEvent:
        return RetrievalEvent(self.connection.get(self._event_path(event_id)))

    def delete_event(self, event_id: str) -> None:
        """Its pairs stay."""
        self.connection.send("DELETE", self._event_path(event_id))

    def review(self, event_id: str, relevant: Mapping[int, bool], **fields: Any) -> RetrievalEvent:
        """Say for each judged rank whether it is relevant, as in `{1: False, 2: True}`.

        `fields` are `missing_positives`, `expected_revision` and `identity_id`.
        """
        judgments = [{"rank": rank, "relevant": verdict} for rank, verdict in relevant.items()]
        path = f"{self._event_path(event_id)}/review"
        return RetrievalEvent(self.connection.send("PUT", path, {"judgments": judgments, **fields}))

    def accept_suggestion(self, event: RetrievalEvent) -> RetrievalEvent:
        """Save the suggestion that `event` shows, for the results that no review has judged."""
        if event.suggested_review is None:
            raise ValueError(f"The event {event.event_id!r} has no suggested review")
        judged = event.review.judgments if event.review else []
        return self.review(
            event.event_id,
            {one.rank: one.relevant for one in (*event.suggested_review.judgments, *judged)},
            missing_positives=event.review.missing_positives if event.review else [],
            expected_revision=event.review_revision,
        )

    def promote(self, event_id: str) -> Job:
        """Turn the event's review into pairs."""
        return queue_job(self.connection, f"{self._event_path(event_id)}/promote")

    def promote_batch(self, batch: Batch, *, idempotency_key: str | None = None) -> Job:
        """Promote events as one job. An item may carry its event and its review."""
        path = f"{self.path(create=True)}/promotions"
        return queue_batch(self.connection, path, batch, idempotency_key)

    def _events_path(self) -> str:
        return f"{self.path(create=True)}/retrieval-events"

    def _signals_path(self) -> str:
        return f"{self.path(create=True)}/signals"

    def _event_path(self, event_id: str) -> str:
        return f"{self.path()}/retrieval-events/{segment(event_id)}"


def _with_ranks(event: Json) -> Json:
    if isinstance(event["results"], str):
        raise TypeError("The results are a list of texts, not one text")
    results = [
        {"rank": rank, **({"text": result} if isinstance(result, str) else result)}
        for rank, result in enumerate(event["results"], 1)
    ]
    return event | {"results": results}
