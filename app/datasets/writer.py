"""The one place that adds, edits, retags and deletes pairs, with their tag index and counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, insert, literal, select, update
from sqlalchemy.orm import Session

from app.core.errors import FeedlineError
from app.datasets import findings, suppliers
from app.datasets.changelog import note_change
from app.datasets.counts import CountChanges
from app.datasets.merging import Merge, NewPair, StoredPair, merge
from app.datasets.metadata import Packed
from app.datasets.models import Facet, Origin, Pair, PairId, TaggedPair, TagIds, join_ids
from app.datasets.service import lock_open_dataset
from app.datasets.suppliers import pairs_among
from app.datasets.texts import DIGEST_BYTES, Texts
from app.db import dialect

_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    "id": int,
    "origin": str,
    "import_id": int,
    "tag_ids": str,
    "packed_metadata": bytes,
    "key": bytes,
    "anchor": bytes,
    "positive": bytes,
    "negative": bytes,
}
_STORED = select(
    Pair.key,
    Pair.id,
    Pair.tag_ids,
    Pair.packed_metadata,
    Pair.metadata_edited,
    Pair.import_id,
    Pair.tagged_by_import,
)
_SET_METADATA = (
    update(Pair)
    .filter_by(dataset_id=bindparam("dataset"), id=bindparam("pair"))
    .values(packed_metadata=bindparam("packed"), revision=Pair.revision + bindparam("step"))
)


class Retag(NamedTuple):
    pair_id: int
    old: TagIds
    new: TagIds


@dataclass(frozen=True)
class WrittenPairs:
    created: dict[bytes, int]  # the ids of the new pairs, by digest
    reused: dict[bytes, StoredPair]  # the pairs that were there, as they were
    tagged: int  # how many earlier pairs an import gave their first tag from it
    refused: dict[int, FeedlineError]  # by position, rows whose pair has no room for their labels

    def id_of(self, digest: bytes) -> int:
        return self.created.get(digest) or self.reused[digest].id

    def supplied(self, rows: Sequence[NewPair]) -> list[int]:
        """The ids of the pairs of these rows, less those that only refused rows name."""
        named = (row[0][0] for position, row in enumerate(rows) if position not in self.refused)
        reused = [self.reused[one].id for one in named if one in self.reused] if self.reused else []
        return [*self.created.values(), *reused]


def write_pairs(
    session: Session,
    dataset_id: int,
    rows: Sequence[NewPair],
    origin: Origin,
    import_id: int | None = None,
    *,
    for_source: bool = False,
) -> WrittenPairs:
    """Store each row's pair unless it is there, and give it the row's tags and metadata.

    An import or a person becomes the pairs' supplier here. A source or a promotion keeps more than
    the ids, so its caller records that in the same transaction.
    """
    lock_open_dataset(session, dataset_id)
    stored = find_pairs(session, dataset_id, [row[0][0] for row in rows])
    merged = merge(rows, stored, origin)
    ids = _insert(session, dataset_id, list(merged.created.values()), origin, import_id)
    grown = [(stored[digest], tags) for digest, tags in merged.retagged.items()]
    retag(session, dataset_id, [Retag(p.id, p.tag_ids, tags) for p, tags in grown], import_id)
    _set_metadata(session, dataset_id, merged, stored)
    created = dict(zip(merged.created, ids, strict=True))
    tagged = merged.tagged(stored, import_id) if import_id else 0
    written = WrittenPairs(created, stored, tagged, merged.refused)
    if import_id and not for_source:
        suppliers.supply_by_import(session, dataset_id, import_id, written.supplied(rows))
    elif origin in (Origin.MANUAL, Origin.PLAYGROUND):
        suppliers.supply_by_person(session, dataset_id, written.supplied(rows))
        described = [digest for digest, row in merged.created.items() if row[2]]
        protect_metadata(
            session, dataset_id, [*map(written.id_of, [*described, *merged.redescribed])]
        )
    return written


def find_pairs(
    session: Session, dataset_id: int, digests: Sequence[bytes]
) -> dict[bytes, StoredPair]:
    prefix = _key_prefix(dataset_id)
    return _load(session, dialect.among(session, Pair.key, [prefix + one for one in digests]))


def find_by_id(
    session: Session, dataset_id: int, ids: Sequence[int]
) -> dict[int, tuple[bytes, StoredPair]]:
    """Those that are there, each with its digest."""
    found = _load(session, pairs_among(session, dataset_id, ids))
    return {pair.id: (digest, pair) for digest, pair in found.items()}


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
        change = (
            update(Pair).where(pairs_among(session, dataset_id, ids)).values(tag_ids=new, **marks)
        )
        session.connection().execute(change)
    _index_tags(session, dataset_id, alike, CountChanges(dataset_id))
    findings.follow_tags(session, dataset_id, alike)


def edit_pair(session: Session, pair: Pair, texts: Texts, tags: TagIds, metadata: Packed) -> None:
    """One revision for whatever differs. The caller has locked the dataset, and reloads `pair`."""
    retag(session, pair.dataset_id, [Retag(pair.id, pair.tag_ids, tags)])
    digest, anchor, positive, negative = texts
    changes: dict[str, object] = {}
    if (key := _key_prefix(pair.dataset_id) + digest) != pair.key:
        note_change(session, pair.dataset_id, [pair.id])
        _clear_findings(session, pair.dataset_id, [pair.id])
        suppliers.supply_by_person(session, pair.dataset_id, [pair.id])
        changes |= {"key": key, "edited": True, "anchor": anchor.decode()}
        changes |= {"positive": positive.decode(), "negative": negative and negative.decode()}
    if (packed := metadata and metadata.decode()) != pair.packed_metadata:
        changes |= {"packed_metadata": packed, "metadata_edited": True}
    if changes:
        edit = update(Pair).filter_by(dataset_id=pair.dataset_id, id=pair.id)
        session.connection().execute(edit.values(revision=pair.revision + 1, **changes))


def protect_metadata(session: Session, dataset_id: int, ids: Sequence[int]) -> None:
    """A person wrote these pairs' metadata, so imports may only add keys to it."""
    if ids:
        these = update(Pair).where(pairs_among(session, dataset_id, ids))
        session.connection().execute(these.values(metadata_edited=True))


def delete_unsupplied(session: Session, dataset_id: int, ids: Sequence[int]) -> list[int]:
    """Call it after a withdrawal from these pairs. Returns those that had no supplier left."""
    kept = suppliers.last_supplied(session, dataset_id, ids) if ids else {}
    if unsupplied := [pair_id for pair_id in ids if pair_id not in kept]:
        delete_pairs(session, dataset_id, unsupplied)
    return unsupplied


def delete_pairs(session: Session, dataset_id: int, ids: Sequence[int]) -> int:
    """How many of them were there. The caller has locked the dataset."""
    note_change(session, dataset_id, ids)
    fields = Pair.id, Pair.origin, Pair.import_id, Pair.tag_ids
    gone = delete(Pair).where(pairs_among(session, dataset_id, ids)).returning(*fields)
    counts, alike = CountChanges(dataset_id), defaultdict[tuple[TagIds, TagIds], list[int]](list)
    for pair_id, origin, import_id, tags in session.connection().execute(gone):
        alike[tags, ()].append(pair_id)
        counts.lose(Facet.ORIGIN, origin, [pair_id])
        if import_id:
            counts.lose(Facet.IMPORT, import_id, [pair_id])
    _index_tags(session, dataset_id, alike, counts)
    suppliers.note_deleted(session, dataset_id, ids)
    _clear_findings(session, dataset_id, ids)
    return sum(map(len, alike.values()))


def _clear_findings(session: Session, dataset_id: int, changed_ids: Sequence[int]) -> None:
    if undue := findings.forget(session, dataset_id, changed_ids):
        flagged = select(Pair.id, Pair.tag_ids).where(pairs_among(session, dataset_id, list(undue)))
        changes = [
            Retag(pair_id, tags, tuple(tag for tag in tags if tag not in undue[pair_id]))
            for pair_id, tags in session.connection().execute(flagged)
        ]
        retag(session, dataset_id, changes)


def _load(session: Session, which: ColumnElement[bool]) -> dict[bytes, StoredPair]:
    rows = session.connection().execute(_STORED.where(which))
    return {
        key[-DIGEST_BYTES:]: StoredPair(
            id_, tags, packed.encode() if packed else None, edited, by, last
        )
        for key, id_, tags, packed, edited, by, last in rows
    }


def _set_metadata(
    session: Session, dataset_id: int, merged: Merge, stored: Mapping[bytes, StoredPair]
) -> None:
    """A pair that was retagged too has had its new revision."""
    changes = [
        {
            "dataset": dataset_id,
            "pair": stored[digest].id,
            "packed": packed and packed.decode(),
            "step": int(digest not in merged.retagged),
        }
        for digest, packed in merged.redescribed.items()
    ]
    if changes:
        session.connection().execute(_SET_METADATA, changes)


def _insert(
    session: Session, dataset_id: int, rows: list[NewPair], origin: Origin, import_id: int | None
) -> Sequence[int]:
    if not rows:
        return ()
    ids = dialect.reserve_ids(session, PairId, len(rows))
    joined, name, prefix = cache(join_ids), str(origin), _key_prefix(dataset_id)
    # Made as they are sent, which keeps this process busy while PostgreSQL is.
    values = (
        (dataset_id, pair_id, name, import_id, joined(tags), packed, prefix + digest, a, p, n)
        for pair_id, ((digest, a, p, n), tags, packed) in zip(ids, rows, strict=True)
    )
    dialect.bulk_insert(session, Pair, _COLUMNS, values)
    by_tags = defaultdict[TagIds, list[int]](list)
    for pair_id, (_, tags, _) in zip(ids, rows, strict=True):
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
