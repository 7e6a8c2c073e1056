"""Recording, listing and deleting retrieval events, and queuing their promotion.

Nothing here creates or tags a pair.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple, cast

from pydantic import BaseModel
from pydantic_core import from_json
from sqlalchemy import delete, select, text
from sqlalchemy.orm import Session

from app.core.errors import Conflict, FeedlineError
from app.core.settings import Limits
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset, require_open
from app.datasets.texts import EmptyText, clean
from app.http.pagination import Page, fetch_page
from app.jobs.batches import BatchParams
from app.jobs.kinds import JobPlan, Keep, Kind
from app.jobs.models import Queue
from app.searches import signals
from app.searches.events import Event, get_event, load_events, origin_of_search, save_events
from app.searches.links import note_event_deleted
from app.searches.models import DeletedEvent, RetrievalEvent
from app.searches.schemas import EventIn, EventOut, EventQuery, PromotionItem, Search

EVENTS_JOB = Kind(
    "retrieval_events",
    Queue.FEEDBACK,
    BatchParams,
    counts=("rows", "created", "duplicates", "rejected"),
    retention=Keep.USUAL_DAYS,
)

_OF_A_SEARCH = set(Search.model_fields)


class EventConflict(Conflict):
    """The dataset has another search under this `event_id`."""

    code = "event_conflict"


class ReviewRequired(Conflict):
    """The event has no review, or one that gives nothing to add or retract."""

    code = "review_required"


class ReviewSuperseded(Conflict):
    """A newer review of the event was promoted while this one was queued."""

    code = "review_superseded"


class Pinned(BaseModel):
    """An event's review as it stood when its promotion was accepted."""

    event_id: str
    event_key: int
    review_revision: int
    review: str


PROMOTION_JOB = Kind("promotion", Queue.FEEDBACK, Pinned, group_size=500, retention=Keep.USUAL_DAYS)
BATCH_JOB = Kind(
    "promotion_batch",
    Queue.FEEDBACK,
    BatchParams,
    counts=("rows", "applied", "replayed", "rejected"),
    queue_if_large=Queue.BULK,  # where a dataset's jobs keep their order
    retention=Keep.USUAL_DAYS,
)


class Recorded(NamedTuple):
    event: Event
    created: bool


def record_events(
    session: Session, dataset_id: int, sent: Sequence[EventIn], limits: Limits
) -> list[Recorded | FeedlineError]:
    """The outcome for each, in order. Locks the dataset, and raises only if that is archived."""
    lock_open_dataset(session, dataset_id)
    known = load_events(session, dataset_id, {one.event_id for one in sent})
    outcomes: list[Recorded | FeedlineError] = []
    for one in sent:
        stored = known.get(one.event_id)
        try:
            known[one.event_id] = event = event_for(one, stored, limits)
            outcomes.append(Recorded(event, created=stored is None))
        except FeedlineError as error:
            outcomes.append(error)
    save_events(session, dataset_id, [event for event in known.values() if not event.id])
    return outcomes


def record_event(session: Session, dataset_id: int, sent: EventIn, limits: Limits) -> Recorded:
    [outcome] = record_events(session, dataset_id, [sent], limits)
    if isinstance(outcome, FeedlineError):
        raise outcome
    return outcome


def event_for(sent: EventIn | PromotionItem, stored: Event | None, limits: Limits) -> Event:
    """The stored event if it is this same search, or else a new one that is not saved yet."""
    search = sent.model_dump_json(include=_OF_A_SEARCH, exclude_none=True)
    if stored and search != stored.search and from_json(search) != from_json(stored.search):
        raise EventConflict(
            f"The event {sent.event_id!r} was recorded with other content. "
            "Give each search an event_id of its own."
        )
    event = stored or Event(sent.event_id, search, time.time())
    event.content = cast(Search, sent)  # it has the same fields, and is parsed already
    if not stored:
        _check_texts(event.content, limits.max_text_chars)
    return event


def list_events(session: Session, dataset_id: int, query: EventQuery) -> Page[EventOut]:
    wanted = query.model_dump(include={"state"}, exclude_none=True)
    events = select(RetrievalEvent).filter_by(dataset_id=dataset_id, **wanted)
    if query.suggested is not None:  # spelled as its partial indexes spell it
        events = events.where(text("suggested" if query.suggested else "NOT suggested"))
    rows, cursor = fetch_page(
        session,
        events,
        RetrievalEvent.id,
        query,
        sized_by=[RetrievalEvent.search, RetrievalEvent.review],
    )
    shown = describe(session, dataset_id, [Event.of(row) for row in rows])
    return Page[EventOut](data=shown, next_cursor=cursor)


def describe(session: Session, dataset_id: int, events: Sequence[Event]) -> list[EventOut]:
    reactions = signals.reactions_of(session, dataset_id, [event.event_id for event in events])
    return [event.describe(reactions.get(event.event_id)) for event in events]


def delete_event(session: Session, dataset_id: int, event_id: str) -> None:
    lock_open_dataset(session, dataset_id)
    event = get_event(session, dataset_id, event_id)
    # A text column cannot hold NUL, and no span's id has one.
    origin = {
        k: v for k, v in origin_of_search(event.search)._asdict().items() if "\0" not in str(v)
    }
    session.add(
        DeletedEvent(dataset_id=dataset_id, event_id=event_id, event_key=event.id, **origin)
    )
    session.execute(delete(RetrievalEvent).filter_by(dataset_id=dataset_id, event_id=event_id))
    signals.delete_of_events(session, dataset_id, [event_id])
    note_event_deleted(session, dataset_id, event_id)


def plan_promotion(session: Session, dataset: Dataset, event_id: str) -> JobPlan:
    require_open(dataset)
    return PROMOTION_JOB.plan(pin_review(get_event(session, dataset.id, event_id)), dataset)


def pin_review(event: Event) -> Pinned:
    if event.review is None:
        raise ReviewRequired(f"The event {event.event_id!r} has no review. Review it first.")
    return Pinned(
        event_id=event.event_id,
        event_key=event.id,
        review_revision=event.review_revision,
        review=event.review,
    )


def _check_texts(search: Search, max_chars: int) -> None:
    """The texts are kept as sent, but must be fit to become pairs."""
    if not clean(search.query, "query", max_chars):
        raise EmptyText("The query is empty. Send what was searched for.")
    for result in search.results:
        clean(result.text, f"result at rank {result.rank}", max_chars)
