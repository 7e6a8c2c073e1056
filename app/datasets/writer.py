"""The one place that adds, edits, retags and deletes pairs, with their tag index and counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, insert, literal, select, update
from sqlalchemy.orm import Session

from app.datasets.changelog import note_change
from app.datasets.counts import CountChanges
from app.datasets.merging import NewPair, merge
from app.datasets.models import EventPair, Facet, Origin, Pair, PairId, TaggedPair, TagIds, join_ids
from app.datasets.service import lock_open_dataset
from app.datasets.texts import Texts
from app.db import dialect

_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    "id": int,
    "origin": str,
    "import_id": int,
    "tag_ids": str,
    "key": bytes,
    "anchor": bytes,
    "positive": bytes,
    "negative": bytes,
}


class StoredPair(NamedTuple):
    id: int
    tag_ids: TagIds
    import_id: int | None
    tagged_by_import: int | None

    def changed_by(self, import_id: int) -> bool:
        return import_id in (self.import_id, self.tagged_by_import)


class Retag(NamedTuple):
    pair_id: int
    old: TagIds
    new: TagIds


@dataclass(frozen=True)
class Written:
    created: dict[bytes, int]  # the ids of the new pairs, by digest
    reused: dict[bytes, StoredPair]  # the pairs that were there, as they were
    tagged: int  # how many earlier pairs gained a tag; an import counts each once
    no_room: list[int]  # the positions of rows left out because their pair has too many tags

    def id_of(self, digest: bytes) -> int:
        return self.created.get(digest) or self.reused[digest].id


def write_pairs(
    session: Session,
    dataset_id: int,
    rows: Sequence[NewPair],
    origin: Origin,
    import_id: int | None = None,
) -> Written:
    """Store each row's pair unless it is there, and add the row's tags to it either way."""
    lock_open_dataset(session, dataset_id)
    stored = find_pairs(session, dataset_id, [texts[0] for texts, _ in rows])
    merged = merge(rows, {digest: pair.tag_ids for digest, pair in stored.items()})
    ids = _insert(session, dataset_id, list(merged.created.values()), origin, import_id)
    grown = [(stored[digest], tags) for digest, tags in merged.retagged.items()]
    retag(session, dataset_id, [Retag(p.id, p.tag_ids, tags) for p, tags in grown], import_id)
    if stored and import_id is None:
        reused = _these(session, dataset_id, [pair.id for pair in stored.values()])
        session.connection().execute(update(Pair).where(reused, ~Pair.saved).values(saved=True))
    tagged = sum(not import_id or not pair.changed_by(import_id) for pair, _ in grown)
    return Written(dict(zip(merged.created, ids, strict=True)), stored, tagged, merged.no_room)


def find_pairs(
    session: Session, dataset_id: int, digests: Sequence[bytes]
) -> dict[bytes, StoredPair]:
    prefix = _key_prefix(dataset_id)
    fields = select(Pair.key, Pair.id, Pair.tag_ids, Pair.import_id, Pair.tagged_by_import)
    known = fields.where(dialect.among(session, Pair.key, [prefix + one for one in digests]))
    rows = session.connection().execute(known)
    return {row[0].removeprefix(prefix): StoredPair._make(row[1:]) for row in rows}


def retag(
    session: Session, dataset_id: int, changes: Iterable[Retag], import_id: int | None = None
) -> None:
    """Replace tags, raising the revision where they differ. The caller has locked the dataset."""
    alike: dict[tuple[TagIds, TagIds], list[int]] = defaultdict(list)
    for pair_id, old, new in changes:
        if old != new:
            alike[old, new].append(pair_id)
    marks = {"revision": Pair.revision + 1} | ({"tagged_by_import": import_id} if import_id else {})
    for (_, new), ids in alike.items():
        change = update(Pair).where(_these(session, dataset_id, ids)).values(tag_ids=new, **marks)
        session.connection().execute(change)
    _index_tags(session, dataset_id, alike, CountChanges(dataset_id))


def edit_pair(session: Session, pair: Pair, texts: Texts, tags: TagIds) -> None:
    """One revision for whatever differs. The caller has locked the dataset, and reloads `pair`."""
    retag(session, pair.dataset_id, [Retag(pair.id, pair.tag_ids, tags)])
    digest, anchor, positive, negative = texts
    if (key := _key_prefix(pair.dataset_id) + digest) != pair.key:
        note_change(session, pair.dataset_id, [pair.id])
        edit = update(Pair).filter_by(dataset_id=pair.dataset_id, id=pair.id)
        edit = edit.values(key=key, edited=True, revision=pair.revision + 1)
        edit = edit.values(anchor=anchor.decode(), positive=positive.decode())
        session.connection().execute(edit.values(negative=negative and negative.decode()))


def delete_pairs(session: Session, dataset_id: int, ids: Sequence[int]) -> int:
    """How many of them were there. The caller has locked the dataset."""
    note_change(session, dataset_id, ids)
    fields = Pair.id, Pair.origin, Pair.import_id, Pair.tag_ids
    gone = delete(Pair).where(_these(session, dataset_id, ids)).returning(*fields)
    counts, alike = CountChanges(dataset_id), defaultdict[tuple[TagIds, TagIds], list[int]](list)
    for pair_id, origin, import_id, tags in session.connection().execute(gone):
        alike[tags, ()].append(pair_id)
        counts.lose(Facet.ORIGIN, origin, [pair_id])
        if import_id:
            counts.lose(Facet.IMPORT, import_id, [pair_id])
    _index_tags(session, dataset_id, alike, counts)
    links = delete(EventPair).filter_by(dataset_id=dataset_id)
    session.connection().execute(links.where(dialect.among(session, EventPair.pair_id, ids)))
    return sum(map(len, alike.values()))


def _insert(
    session: Session, dataset_id: int, rows: list[NewPair], origin: Origin, import_id: int | None
) -> Sequence[int]:
    if not rows:
        return ()
    ids = dialect.reserve_ids(session, PairId, len(rows))
    joined, name, prefix = cache(join_ids), str(origin), _key_prefix(dataset_id)
    # Made as they are sent, which keeps this process busy while PostgreSQL is.
    values = (
        (dataset_id, pair_id, name, import_id, joined(tags), prefix + digest, anchor, pos, neg)
        for pair_id, ((digest, anchor, pos, neg), tags) in zip(ids, rows, strict=True)
    )
    dialect.bulk_insert(session, Pair, _COLUMNS, values)
    by_tags = defaultdict[TagIds, list[int]](list)
    for pair_id, (_, tags) in zip(ids, rows, strict=True):
        by_tags[tags].append(pair_id)
    counts = CountChanges(dataset_id)
    counts.gain(Facet.ORIGIN, name, ids)
    if import_id:
        counts.gain(Facet.IMPORT, import_id, ids)
    _index_tags(session, dataset_id, {((), tags): of for tags, of in by_tags.items()}, counts)
    return ids


def _index_tags(
    session: Session,
    dataset_id: int,
    changes: Mapping[tuple[TagIds, TagIds], list[int]],
    counts: CountChanges,
) -> None:
    """`changes` has the ids of the pairs that went from one set of tags to another."""
    gained, lost = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    for (old, new), ids in changes.items():
        for tag_id in set(old) ^ set(new):
            (gained if tag_id in new else lost)[tag_id] += ids
    for tag_id, ids in gained.items():
        entries = select(literal(dataset_id), literal(tag_id), dialect.integers(session, ids))
        columns = ["dataset_id", "tag_id", "pair_id"]
        session.connection().execute(insert(TaggedPair).from_select(columns, entries))
        counts.gain(Facet.TAG, tag_id, ids)
    for tag_id, ids in lost.items():
        of_tag = delete(TaggedPair).filter_by(dataset_id=dataset_id, tag_id=tag_id)
        session.connection().execute(of_tag.where(dialect.among(session, TaggedPair.pair_id, ids)))
        counts.lose(Facet.TAG, tag_id, ids)
    counts.save(session)


def _key_prefix(dataset_id: int) -> bytes:
    return dataset_id.to_bytes(4)


def _these(session: Session, dataset_id: int, ids: Sequence[int]) -> ColumnElement[bool]:
    return (Pair.dataset_id == dataset_id) & dialect.among(session, Pair.id, ids)
