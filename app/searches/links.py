"""Which pairs each event supplies, and what a corrected review does to them."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from app.datasets.merging import NewPair, StoredPair
from app.datasets.metadata import add_what_fits
from app.datasets.models import Dataset, EventPair, Tag, TagIds
from app.datasets.texts import Texts
from app.datasets.writer import delete_unsupplied, find_by_id, protect_metadata
from app.db import dialect
from app.searches.events import Event
from app.searches.reviews import Verdict

_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    "event_id": str,
    "event_key": int,
    "pair_id": int,
    "digest": bytes,
    "positive_digest": bytes,
    "supplied_at": float,
}
_UNLINK = delete(EventPair).filter_by(
    dataset_id=bindparam("dataset"),
    event_id=bindparam("event"),
    event_key=bindparam("key"),
    pair_id=bindparam("pair"),
)


class Link(NamedTuple):
    """An `EventPair` whose pair is still there."""

    given_digest: bytes
    digest: bytes  # another, once a person has edited the pair
    pair: StoredPair
    heritable: TagIds  # its tags, less an audit's, which are about its very texts


class Earlier(NamedTuple):
    """What an event's promotions have given so far, by the digest of the positive."""

    links: dict[bytes, Link]
    deleted: set[bytes]  # by a person


class Given(NamedTuple):
    """One pair of a review."""

    texts: Texts  # as the review has them
    row: NewPair  # what to write for them
    replaces: StoredPair | None  # the pair that had this positive with another negative

    @property
    def digest(self) -> bytes:
        return self.row[0][0]


def load_earlier(
    session: Session, dataset_id: int, events: Sequence[Event]
) -> Mapping[str, Earlier]:
    found = defaultdict[str, Earlier](lambda: Earlier({}, set()))
    if event_ids := [event.event_id for event in events if event.promoted_revision]:
        links = select(
            EventPair.event_id, EventPair.pair_id, EventPair.digest, EventPair.positive_digest
        ).where(EventPair.dataset_id == dataset_id, ~EventPair.event_deleted)
        links = links.where(dialect.among(session, EventPair.event_id, event_ids))
        rows = session.connection().execute(links).all()
        pairs = find_by_id(session, dataset_id, [row.pair_id for row in rows])
        flags = _audit_tags(session, dataset_id)
        for event_id, pair_id, digest, positive in rows:
            if pair_id in pairs:
                now, pair = pairs[pair_id]
                heritable = tuple(tag for tag in pair.tag_ids if tag not in flags)
                found[event_id].links[positive] = Link(digest, now, pair, heritable)
            else:
                found[event_id].deleted.add(positive)
    return found


def pairs_to_give(
    verdict: Verdict, earlier: Earlier, marks: TagIds, stored: Mapping[bytes, StoredPair]
) -> list[Given]:
    """A person's edits and deletes stand. A pair whose negative changes hands on its labels."""
    given = []
    for texts, metadata in zip(verdict.pairs, verdict.metadata, strict=True):
        positive = _positive_digest(texts)
        link = earlier.links.get(positive)
        if link is None:
            if positive not in earlier.deleted or texts[0] in stored:
                given.append(Given(texts, (texts, marks, add_what_fits(None, metadata)), None))
        elif link.given_digest == texts[0]:
            as_stored = link.digest, *texts[1:]
            given.append(Given(texts, (as_stored, marks, add_what_fits(None, metadata)), None))
        else:
            tags = tuple(sorted({*link.heritable, *marks}))
            row = texts, tags, add_what_fits(link.pair.metadata, metadata)
            given.append(Given(texts, row, link.pair))
    return given


def relink(
    session: Session,
    dataset_id: int,
    now: Sequence[tuple[Event, Mapping[int, Given]]],
    before: Mapping[str, Earlier],
) -> dict[str, list[int]]:
    """Makes each event supply just these pairs, by id. Returns the pairs that this deleted."""
    unlinked, linked, at = [], [], time.time()
    dropped: dict[int, str] = {}
    for event, given in now:
        name = event.event_id
        for link in before[name].links.values():
            unlinked.append({"event": name, "key": event.id, "pair": link.pair.id})
            if link.pair.id not in given:
                dropped[link.pair.id] = name
        linked += [
            (dataset_id, name, event.id, pair_id, one.texts[0], _positive_digest(one.texts), at)
            for pair_id, one in given.items()
        ]
    if unlinked:
        session.connection().execute(_UNLINK, [key | {"dataset": dataset_id} for key in unlinked])
    dialect.bulk_insert(session, EventPair, _COLUMNS, linked)
    heirs = [
        pair_id
        for _, given in now
        for pair_id, one in given.items()
        if one.replaces and one.replaces.metadata_edited
    ]
    protect_metadata(session, dataset_id, heirs)
    retracted = defaultdict[str, list[int]](list)
    for pair_id in delete_unsupplied(session, dataset_id, sorted(dropped)):
        retracted[dropped[pair_id]].append(pair_id)
    return retracted


def note_event_deleted(session: Session, dataset_id: int, event_id: str) -> None:
    """Its promotion goes on supplying its pairs. A new event under the id has no say in them."""
    links = update(EventPair).filter_by(dataset_id=dataset_id, event_id=event_id)
    session.connection().execute(links.values(event_deleted=True))


def _audit_tags(session: Session, dataset_id: int) -> set[int]:
    project_id = select(Dataset.project_id).filter_by(id=dataset_id).scalar_subquery()
    tags = select(Tag.id).where(Tag.project_id == project_id, Tag.folded_name.startswith("audit:"))
    return set(session.scalars(tags))


def _positive_digest(texts: Texts) -> bytes:
    return sha256(texts[2]).digest()[:16]
