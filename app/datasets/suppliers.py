"""Who supplies each pair: imports, sources, promotions and people.

A withdrawal takes one supplier away, and `writer.delete_unsupplied` then deletes the pairs that
have none left. An import's pairs are kept as bitmaps of ids, so a million of them cost 125 kB.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import ColumnElement, bindparam, delete, select, update
from sqlalchemy.orm import Session

from app.datasets import sources
from app.datasets.models import EventPair, ImportBitmap, Pair, Source, SourceRow
from app.datasets.schemas import SupplierOut
from app.db.dialect import among, upsert
from app.http.pagination import Page, PageQuery

_BLOCK_BITS = 12  # a bitmap covers 4,096 ids; stored ones depend on this
_BLOCK_BYTES = 1 << (_BLOCK_BITS - 3)

_DROP_BITMAP = delete(ImportBitmap).filter_by(
    dataset_id=bindparam("dataset"), block=bindparam("number"), import_id=bindparam("job")
)

Bitmaps = dict[tuple[int, int], int]  # by block and import


def supply_by_import(session: Session, dataset_id: int, import_id: int, ids: Iterable[int]) -> None:
    given = _to_bitmaps(ids)
    held = _load(session, dataset_id, list(given), import_id)
    joined = {(b, import_id): bits | held.get((b, import_id), 0) for b, bits in given.items()}
    _store(session, dataset_id, joined)


def supply_by_person(session: Session, dataset_id: int, ids: Sequence[int]) -> None:
    these = update(Pair).where(pairs_among(session, dataset_id, ids))
    session.connection().execute(these.values(saved=True, saved_at=time.time()))


def withdraw_import(
    session: Session, dataset_id: int, import_id: int | None, ids: Iterable[int]
) -> None:
    """With no `import_id`, withdraws every import from these pairs."""
    gone = _to_bitmaps(ids)
    held = _load(session, dataset_id, list(gone), import_id)
    left = {key: bits & ~gone[key[0]] for key, bits in held.items() if bits & gone[key[0]]}
    _store(session, dataset_id, left)


def note_deleted(session: Session, dataset_id: int, ids: Sequence[int]) -> None:
    """Sources and promotions remember a deleted pair, so that they do not bring it back."""
    withdraw_import(session, dataset_id, None, ids)
    sources.note_deleted(session, ids)
    links = update(EventPair).where(among(session, EventPair.pair_id, ids))
    session.connection().execute(links.values(pair_deleted=True))


def held_by_import(session: Session, dataset_id: int, import_id: int) -> Iterator[int]:
    """The ids of the pairs that it supplies, in order."""
    bitmaps = select(ImportBitmap.block, ImportBitmap.bits).order_by(ImportBitmap.block)
    for block, bits in session.execute(
        bitmaps.filter_by(dataset_id=dataset_id, import_id=import_id)
    ).all():
        yield from _to_ids(block, int.from_bytes(bits, "little"))


def last_supplied(
    session: Session,
    dataset_id: int,
    ids: Sequence[int],
    *,
    without_import: int | None = None,
    without_source: int | None = None,
    without_events: Collection[int] = (),
) -> dict[int, float]:
    """When each pair was last supplied, in seconds since 1970. One with no supplier is left out.

    A source supplies all of its pairs each time it is synced. An unknown time is 0.
    """
    by_people = select(Pair.id, Pair.saved_at).where(
        pairs_among(session, dataset_id, ids), Pair.saved
    )
    by_promotions = select(EventPair.pair_id, EventPair.supplied_at).where(
        among(session, EventPair.pair_id, ids)
    )
    if without_events:  # by key
        by_promotions = by_promotions.where(~among(session, EventPair.event_key, [*without_events]))
    synced_at = select(Source.synced_at).where(Source.id == SourceRow.source_id)
    by_sources = select(SourceRow.pair_id, synced_at.scalar_subquery()).where(
        among(session, SourceRow.pair_id, ids), SourceRow.source_id != (without_source or 0)
    )
    latest = dict(_last_imported(session, dataset_id, ids, without_import))
    for supplied in (by_people, by_promotions, by_sources):
        for pair_id, at in session.connection().execute(supplied):
            latest[pair_id] = max(at or 0, latest.get(pair_id, 0))
    return latest


def list_suppliers(session: Session, pair: Pair, query: PageQuery) -> Page[SupplierOut]:
    """The cursor is a position in the list, which joins four tables."""
    start = int(query.cursor or 0)
    end = start + query.limit
    [(block, bit)] = _to_bitmaps([pair.id]).items()
    held = _load(session, pair.dataset_id, [block], None)
    of_pair = select(SourceRow.source_id).filter_by(pair_id=pair.id)
    names = select(Source.name).where(Source.id.in_(of_pair)).order_by(Source.id)
    events = select(EventPair.event_id).where(among(session, EventPair.pair_id, [pair.id]))
    events = events.order_by(EventPair.event_key).limit(end + 1)
    found = [
        *([SupplierOut(kind="person")] if pair.saved else []),
        *(SupplierOut(kind="source", source=name) for name in session.scalars(names)),
        *(SupplierOut(kind="import", import_id=i) for (_, i), b in sorted(held.items()) if b & bit),
        *(SupplierOut(kind="promotion", event_id=name) for name in session.scalars(events)),
    ]
    return Page[SupplierOut](data=found[start:end], next_cursor=str(end) if found[end:] else None)


def pairs_among(session: Session, dataset_id: int, ids: Sequence[int]) -> ColumnElement[bool]:
    return (Pair.dataset_id == dataset_id) & among(session, Pair.id, ids)


def _last_imported(
    session: Session, dataset_id: int, ids: Sequence[int], without: int | None
) -> Iterator[tuple[int, float]]:
    unseen = _to_bitmaps(ids)
    bitmaps = select(ImportBitmap.block, ImportBitmap.bits, ImportBitmap.supplied_at).where(
        ImportBitmap.dataset_id == dataset_id,
        among(session, ImportBitmap.block, list(unseen)),
        ImportBitmap.import_id != (without or 0),
    )
    newest_first = bitmaps.order_by(ImportBitmap.supplied_at.desc())
    for block, bits, at in session.connection().execute(newest_first).all():
        if seen := unseen[block] & int.from_bytes(bits, "little"):
            unseen[block] ^= seen
            yield from ((pair_id, at) for pair_id in _to_ids(block, seen))


def _load(session: Session, dataset_id: int, blocks: list[int], import_id: int | None) -> Bitmaps:
    found = select(ImportBitmap.block, ImportBitmap.import_id, ImportBitmap.bits)
    found = found.filter_by(dataset_id=dataset_id).where(among(session, ImportBitmap.block, blocks))
    rows = session.connection().execute(
        found.filter_by(import_id=import_id) if import_id else found
    )
    return {(block, job_id): int.from_bytes(bits, "little") for block, job_id, bits in rows}


def _store(session: Session, dataset_id: int, bitmaps: Bitmaps) -> None:
    kept, emptied = [], []
    for (block, job_id), bits in bitmaps.items():
        if bits:
            packed = bits.to_bytes(_BLOCK_BYTES, "little").rstrip(b"\0")
            kept.append({"block": block, "import_id": job_id, "bits": packed})
        else:
            emptied.append({"dataset": dataset_id, "number": block, "job": job_id})
    if kept:
        put = upsert(session, ImportBitmap).values(dataset_id=dataset_id, supplied_at=time.time())
        key = ["dataset_id", "block", "import_id"]
        put = put.on_conflict_do_update(index_elements=key, set_={"bits": put.excluded.bits})
        session.connection().execute(put, kept)
    if emptied:
        session.connection().execute(_DROP_BITMAP, emptied)


def _to_bitmaps(ids: Iterable[int]) -> dict[int, int]:
    """By block. Each id is first a binary digit, which is the least work for each imported row."""
    size = 1 << _BLOCK_BITS
    digits = defaultdict[int, bytearray](lambda: bytearray(b"0" * size))
    one = ord("1")
    for pair_id in ids:
        digits[pair_id >> _BLOCK_BITS][pair_id % size] = one
    return {block: int(of_block[::-1], 2) for block, of_block in digits.items()}


def _to_ids(block: int, bits: int) -> list[int]:
    digits = enumerate(reversed(f"{bits:b}"), block << _BLOCK_BITS)
    return [pair_id for pair_id, digit in digits if digit == "1"]
