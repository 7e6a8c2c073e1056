"""Finding one person's retrieval events and signals, and erasing them with their promotions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, delete, select, update
from sqlalchemy.orm import Session

from app.accounts.person import Person
from app.datasets import suppliers
from app.datasets.models import EventPair
from app.datasets.writer import delete_unsupplied, find_by_id
from app.db import dialect
from app.db.batching import split_by_size
from app.searches import signals
from app.searches.events import EventOrigin, origin_of_search
from app.searches.models import DeletedEvent, Promotion, RetrievalEvent, Signal

EVENTS_PER_READ = 1000

IsTheirs = Callable[[EventOrigin], bool]


@dataclass
class Events:
    """One person's, in one dataset."""

    dataset_id: int
    ids: dict[int, str] = field(default_factory=dict)  # by key, of stored and deleted ones
    names: set[str] = field(default_factory=set)  # the ids that stand for no one else's event
    scanned_to: int = 0  # a key

    def scan_some(self, session: Session, is_theirs: IsTheirs) -> bool:
        """Read on among the stored events. False once there are no more."""
        size = dialect.bytes_in(session, RetrievalEvent.search)
        later = select(RetrievalEvent.id).filter_by(dataset_id=self.dataset_id)
        later = later.where(RetrievalEvent.id > self.scanned_to).order_by(RetrievalEvent.id)
        sizes = session.scalars(later.with_only_columns(size).limit(EVENTS_PER_READ)).all()
        some = later.add_columns(RetrievalEvent.event_id, RetrievalEvent.search)
        for key, event_id, search in session.execute(some.limit(next(split_by_size(sizes)).stop)):
            self.scanned_to = key
            if is_theirs(origin_of_search(search)):
                self.ids[key] = event_id
                self.names.add(event_id)
        return bool(sizes)

    def scan_deleted(self, session: Session, is_theirs: IsTheirs) -> None:
        deleted = select(DeletedEvent).filter_by(dataset_id=self.dataset_id)
        for row in session.connection().execute(deleted).all():
            if is_theirs(EventOrigin(row.user, row.trace_id, row.span_id)):
                self.ids[row.event_key] = row.event_id
                self.claim(session, row.event_id)

    def claim(self, session: Session, event_id: object) -> None:
        """The id of an event of theirs that is not stored. Someone else's may have it by now."""
        if isinstance(event_id, str) and "\0" not in event_id and event_id not in self.names:
            stored = select(RetrievalEvent.id).filter_by(dataset_id=self.dataset_id)
            if session.scalar(stored.filter_by(event_id=event_id)) is None:
                self.names.add(event_id)

    def in_parts(self, size: int = 200) -> Iterator[dict[int, str]]:
        entries = sorted(self.ids.items())
        return (dict(entries[at : at + size]) for at in range(0, len(entries), size))


class Pairs(NamedTuple):
    ever_given: list[int]  # also those that a corrected review or a person has removed since
    unsupplied: list[int]  # those that go
    kept: list[int]


def pairs_of(session: Session, events: Events) -> Pairs:
    given = select(Promotion.example_ids).where(_of(session, Promotion, events, events.ids))
    ever = sorted({pair_id for ids in session.scalars(given) for pair_id in ids})
    there = sorted(find_by_id(session, events.dataset_id, ever))
    kept = suppliers.last_supplied(session, events.dataset_id, there, without_events=events.ids)
    return Pairs(ever, [pair_id for pair_id in there if pair_id not in kept], sorted(kept))


def signals_of(session: Session, person: Person, events: Events) -> list[bytes]:
    """The keys of those that they sent, and of all on their events."""
    of_dataset = select(Signal.key).filter_by(dataset_id=events.dataset_id)
    on_events = dialect.among(session, Signal.event_id, list(events.names))
    keys = set(session.scalars(of_dataset.where(on_events)))
    senders = session.scalars(of_dataset.with_only_columns(Signal.identity_id).distinct()).all()
    for sender in (one for one in senders if person.wrote(one, "app")):
        keys.update(session.scalars(of_dataset.filter_by(identity_id=sender)))
    return sorted(keys)


def reviewed_by(session: Session, person: Person, dataset_id: int) -> list[int]:
    """The keys of the events that bear their name as the reviewer's."""
    names = select(RetrievalEvent.reviewer).filter_by(dataset_id=dataset_id)
    theirs = [n for n in session.scalars(names.distinct()).all() if person.wrote(n, "reviewer")]
    keys = names.with_only_columns(RetrievalEvent.id)
    return [key for name in theirs for key in session.scalars(keys.filter_by(reviewer=name))]


def unname_reviews(session: Session, dataset_id: int, keys: Sequence[int]) -> None:
    """The reviews stay: they are about other people's searches, and supply pairs."""
    these = update(RetrievalEvent).where(dialect.among(session, RetrievalEvent.id, keys))
    session.connection().execute(these.filter_by(dataset_id=dataset_id).values(reviewer=None))


def delete_signals(session: Session, dataset_id: int, keys: Sequence[bytes]) -> None:
    """The caller has locked the dataset."""
    these = delete(Signal).where(dialect.among(session, Signal.key, keys))
    event_ids = set(session.connection().scalars(these.returning(Signal.event_id)))
    signals.refresh_suggested(session, dataset_id, event_ids)


def delete_events(session: Session, events: Events, part: dict[int, str]) -> None:
    """And withdraw their promotions. The caller has locked the dataset, which may be archived."""
    connection, dataset_id = session.connection(), events.dataset_id
    links = delete(EventPair).where(_of(session, EventPair, events, part))
    withdrawn = set(connection.scalars(links.returning(EventPair.pair_id)))
    delete_unsupplied(session, dataset_id, sorted(withdrawn))
    for model in Promotion, DeletedEvent:
        connection.execute(delete(model).where(_of(session, model, events, part)))
    stored = delete(RetrievalEvent).where(dialect.among(session, RetrievalEvent.id, list(part)))
    connection.execute(stored.filter_by(dataset_id=dataset_id))


def _of(session: Session, model: Any, events: Events, part: dict[int, str]) -> ColumnElement[bool]:
    """The ids find the rows by an index. The keys tell apart two events that had the same id."""
    named = dialect.among(session, model.event_id, list(part.values()))
    keyed = dialect.among(session, model.event_key + 0, list(part))
    return and_(named, keyed, model.dataset_id == events.dataset_id)
