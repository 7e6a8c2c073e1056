"""Retrieval events as plain objects, loaded and saved many at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import orjson
from pydantic_core import from_json
from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from app.accounts.person import identity_hash
from app.core.errors import NotFound
from app.datasets.models import EventPair
from app.db import dialect
from app.jobs.batches import Chunk, read_chunks
from app.jobs.run import JobRun
from app.searches.models import EventKey, Promotion, RetrievalEvent, State
from app.searches.schemas import EventIn, EventOut, PromotionItem, Search, SignalIn
from app.searches.signals import Reactions, attach

M = TypeVar("M", EventIn, PromotionItem, SignalIn)


@dataclass
class Event:
    event_id: str
    search: str  # JSON
    created_at: float
    id: int = 0  # until it is stored
    review: str | None = None  # JSON
    review_revision: int = 0
    promoted_revision: int = 0
    reviewer: str | None = None

    @classmethod
    def of(cls, row: RetrievalEvent) -> "Event":
        return cls(*(getattr(row, field.name) for field in fields(cls)))

    @property
    def state(self) -> State:
        return State.of(self.review_revision, self.promoted_revision)

    @cached_property
    def content(self) -> Search:
        return Search.model_validate_json(self.search)

    @cached_property
    def ranks(self) -> set[int]:
        return {result.rank for result in self.content.results}

    def describe(self, reactions: Reactions | None = None) -> EventOut:
        review = orjson.loads(self.review) | {"reviewer": self.reviewer} if self.review else None
        shown = vars(self) | vars(self.content) | {"state": self.state, "review": review}
        return EventOut.model_validate(shown | (reactions.describe() if reactions else {}))


_FIELDS = select(*(getattr(RetrievalEvent, field.name) for field in fields(Event)))
_CHANGING: dict[str, type] = {
    "state": str,
    "review": str,
    "reviewer": str,
    "review_revision": int,
    "promoted_revision": int,
}
_COLUMNS = _CHANGING | {"id": int, "event_id": str, "search": str, "created_at": float}
_UPDATE = update(RetrievalEvent).filter_by(dataset_id=bindparam("dataset"), id=bindparam("key"))


class EventOrigin(NamedTuple):
    """What tells whose search an event was."""

    user: bytes | None  # the `identity_hash` of `metadata.user_id`
    trace_id: str | None
    span_id: str | None


def origin_of(search: Mapping[str, Any]) -> EventOrigin:
    """Also of a search that was refused, whose fields may be anything."""
    metadata = search.get("metadata")
    user_id = metadata.get("user_id") if isinstance(metadata, dict) else None
    user = identity_hash(str(user_id)) if isinstance(user_id, str | int) and user_id != "" else None
    return EventOrigin(user, search.get("trace_id"), search.get("span_id"))


def origin_of_search(search: str) -> EventOrigin:
    return origin_of(from_json(search))


def no_such_event(event_id: str) -> NotFound:
    return NotFound(
        f"The dataset has no retrieval event {event_id[:256]!r}. Record it first, or check the id."
    )


def load_events(session: Session, dataset_id: int, event_ids: Collection[str]) -> dict[str, Event]:
    these = dialect.among(session, RetrievalEvent.event_id, list(event_ids))
    found = _FIELDS.where(RetrievalEvent.dataset_id == dataset_id, these)
    return {row[0]: Event(*row) for row in session.connection().execute(found)}


def stored_sizes(session: Session, dataset_id: int, event_ids: Sequence[str]) -> list[int]:
    """The bytes that loading each would take; 0 if there is none."""
    size = dialect.bytes_in(session, RetrievalEvent.search, RetrievalEvent.review)
    these = dialect.among(session, RetrievalEvent.event_id, event_ids)
    found = select(RetrievalEvent.event_id, size).filter_by(dataset_id=dataset_id).where(these)
    sizes = dict(session.connection().execute(found).all())
    return [sizes.get(event_id, 0) for event_id in event_ids]


def get_event(session: Session, dataset_id: int, event_id: str) -> Event:
    if event := load_events(session, dataset_id, [event_id]).get(event_id):
        return event
    raise no_such_event(event_id)


def save_events(session: Session, dataset_id: int, events: Sequence[Event]) -> None:
    """Gives new ones their `id`. The caller has locked the dataset since it loaded the others."""
    changes = [
        {"dataset": dataset_id, "key": event.id}
        | {name: getattr(event, name) for name in _CHANGING}
        for event in events
        if event.id
    ]
    if changes:
        session.connection().execute(_UPDATE, changes)
    if new := [event for event in events if not event.id]:
        for event, key in zip(new, dialect.reserve_ids(session, EventKey, len(new)), strict=True):
            event.id = key
        rows = ((dataset_id, *(getattr(event, name) for name in _COLUMNS)) for event in new)
        dialect.bulk_insert(session, RetrievalEvent, {"dataset_id": int} | _COLUMNS, rows)
        attach(session, dataset_id, {event.event_id: event for event in new})


def note_progress(session: Session, done: int, added: int) -> None:
    """A batch has stored `done` items, `added` of them in this transaction."""
    if dialect.passes_milestone(done, added):
        dialect.refresh_statistics(session, RetrievalEvent, Promotion, EventPair)


def read_event_chunks(run: JobRun, model: type[M], max_rows: int) -> Iterator[Chunk[M]]:
    """Bounded by the stored events' sizes too, since a short line may name a large event."""
    for chunk in read_chunks(run, model, max_rows):
        event_ids = [item.value.event_id for item in chunk.items]
        with run.runtime.db.read() as session:
            sizes = stored_sizes(session, run.dataset_id, event_ids)
        yield from chunk.split(sizes)
