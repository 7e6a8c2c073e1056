"""Which pairs each event gives, and taking out those that no event gives any more."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import Session

from app.datasets.models import EventPair, Origin, Pair
from app.datasets.writer import delete_pairs
from app.db import dialect

_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    "event_id": str,
    "pair_id": int,
    "may_retract": bool,
}
_UNLINK = delete(EventPair).filter_by(
    dataset_id=bindparam("dataset"), event_id=bindparam("event"), pair_id=bindparam("pair")
)


class Link(NamedTuple):
    may_retract: bool
    only_promoted: bool  # a promotion made the pair, and nobody has edited it


Links = Mapping[str, Mapping[int, Link]]  # by event, then by pair


def load_links(session: Session, dataset_id: int, event_ids: Sequence[str]) -> Links:
    found: dict[str, dict[int, Link]] = defaultdict(dict)
    if not event_ids:
        return found
    only_promoted = select((Pair.origin == Origin.SEARCH_FEEDBACK) & ~Pair.edited).where(
        Pair.dataset_id == EventPair.dataset_id, Pair.id == EventPair.pair_id
    )
    links = select(
        EventPair.event_id,
        EventPair.pair_id,
        EventPair.may_retract,
        only_promoted.scalar_subquery(),
    ).where(EventPair.dataset_id == dataset_id)
    links = links.where(dialect.among(session, EventPair.event_id, event_ids))
    for event_id, pair_id, may_retract, untouched in session.connection().execute(links):
        found[event_id][pair_id] = Link(may_retract, untouched)
    return found


def link(
    session: Session,
    dataset_id: int,
    before: Links,
    now: Mapping[str, Sequence[int]],
    created: Collection[int],
) -> None:
    """Of several events that give one of the `created` pairs, the first counts as its maker."""
    unclaimed = dict.fromkeys(created, True)
    rows = [
        (dataset_id, event_id, pair_id, unclaimed.pop(pair_id, False))
        for event_id, pair_ids in now.items()
        for pair_id in pair_ids
        if pair_id not in before.get(event_id, ())
    ]
    dialect.bulk_insert(session, EventPair, _COLUMNS, rows)


def retract(
    session: Session, dataset_id: int, before: Links, now: Mapping[str, Sequence[int]]
) -> dict[str, list[int]]:
    """Unlink what the events no longer give. Returns the pairs that this deleted, by event."""
    dropped = [
        (event_id, pair_id)
        for event_id, pair_ids in now.items()
        for pair_id in sorted(before.get(event_id, {}).keys() - set(pair_ids))
    ]
    retracted: dict[str, list[int]] = defaultdict(list)
    if not dropped:
        return retracted
    keys = [{"dataset": dataset_id, "event": event, "pair": pair} for event, pair in dropped]
    session.connection().execute(_UNLINK, keys)
    makers = {pair: event for event, pair in dropped if all(before[event][pair])}
    unwanted = sorted(makers.keys() - _hand_over(session, dataset_id, list(makers)))
    delete_pairs(session, dataset_id, unwanted)
    for pair_id in unwanted:
        retracted[makers[pair_id]].append(pair_id)
    return retracted


def _hand_over(session: Session, dataset_id: int, pair_ids: Sequence[int]) -> set[int]:
    """Those that other events give too. The last of those to drop one will retract it."""
    others = update(EventPair).filter_by(dataset_id=dataset_id).values(may_retract=True)
    others = others.where(dialect.among(session, EventPair.pair_id, pair_ids))
    return set(session.connection().scalars(others.returning(EventPair.pair_id)))
