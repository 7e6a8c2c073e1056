"""Adds, withdraws and lists passages. Like a pair, a passage goes only with its last supplier."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from app.corpus.models import Passage, PassageSupplier
from app.corpus.schemas import CorpusPassageOut, CorpusQuery
from app.datasets.changelog import note_change
from app.datasets.metadata import Packed, add_what_fits, unpack_metadata
from app.datasets.models import Source
from app.datasets.sources import get_source
from app.datasets.texts import DIGEST_BYTES, EmptyText, clean
from app.db import dialect
from app.http.pagination import CountedPage, fetch_page

PASSAGES = "passages"  # what a source of them `holds`
IDS_PER_READ = 2000

_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    "key": bytes,
    "packed_metadata": bytes,
    "text": bytes,
}
_SET_METADATA = update(Passage).filter_by(id=bindparam("passage"))


NewPassage = tuple[bytes, bytes, Packed]  # digest, text and metadata


class Supplied(NamedTuple):
    created: int
    gained: int  # passages that the supplier did not hold before


def prepare_passage(text: str, max_chars: int) -> tuple[bytes, bytes]:
    """Its digest and text, normalised as a pair's texts are, so that a positive equals it."""
    if not (stored := clean(text, "passage", max_chars)):
        raise EmptyText("The passage is empty. Give it a text, or remove the row.")
    return sha256(stored).digest()[:DIGEST_BYTES], stored


def supplier_of(source: Source) -> int:
    return -source.id


def find_passages(
    session: Session, dataset_id: int, digests: Sequence[bytes]
) -> dict[bytes, tuple[int, Packed]]:
    """The id and metadata of those that are stored, by digest."""
    keys = [_key(dataset_id, digest) for digest in digests]
    found = select(Passage.key, Passage.id, Passage.packed_metadata)
    rows = session.connection().execute(found.where(dialect.among(session, Passage.key, keys)))
    return {
        key[-DIGEST_BYTES:]: (passage_id, packed.encode() if packed else None)
        for key, passage_id, packed in rows
    }


def supply(
    session: Session, dataset_id: int, supplier: int, passages: Sequence[NewPassage]
) -> Supplied:
    """A duplicate's metadata overwrites the stored keys. The caller has locked the dataset."""
    stored = find_passages(session, dataset_id, [digest for digest, _, _ in passages])
    texts, metadata = {}, {digest: packed for digest, (_, packed) in stored.items()}
    for digest, text, given in passages:
        if digest not in stored:
            texts[digest] = text
        had = metadata.get(digest)
        metadata[digest] = had if had == given else add_what_fits(given, unpack_metadata(had))
    rows = ((dataset_id, _key(dataset_id, d), metadata[d], text) for d, text in texts.items())
    dialect.bulk_insert(session, Passage, _COLUMNS, rows)
    changed = [
        {"passage": passage_id, "packed_metadata": (metadata[digest] or b"").decode()}
        for digest, (passage_id, had) in stored.items()
        if metadata[digest] != had
    ]
    if changed:
        session.connection().execute(_SET_METADATA, changed)
    created = [found[0] for found in find_passages(session, dataset_id, list(texts)).values()]
    _note_change(session, dataset_id, created)

    ids = {*created, *(passage_id for passage_id, _ in stored.values())}
    held = select(PassageSupplier.passage_id).where(_held(session, dataset_id, supplier, list(ids)))
    gained = sorted(ids.difference(session.connection().scalars(held)))
    columns: dict[str, type] = {"dataset_id": int, "supplier": int, "passage_id": int}
    links = [(dataset_id, supplier, passage_id) for passage_id in gained]
    dialect.bulk_insert(session, PassageSupplier, columns, links)
    return Supplied(len(created), len(gained))


def supplied_by(session: Session, dataset_id: int, supplier: int, after: int) -> dict[int, bytes]:
    """The digests of the supplier's next passages, by id and in order."""
    key = select(Passage.key).where(Passage.id == PassageSupplier.passage_id).scalar_subquery()
    held = select(PassageSupplier.passage_id, key).where(PassageSupplier.passage_id > after)
    held = held.filter_by(dataset_id=dataset_id, supplier=supplier)
    page = held.order_by(PassageSupplier.passage_id).limit(IDS_PER_READ)
    return {id_: key[-DIGEST_BYTES:] for id_, key in session.connection().execute(page)}


def withdraw(
    session: Session, dataset_id: int, supplier: int, ids: Sequence[int], *, dry_run: bool
) -> list[int]:
    """Returns those that no other supplier holds. The caller has locked the dataset."""
    others = select(PassageSupplier.passage_id).where(
        dialect.among(session, PassageSupplier.passage_id, ids),
        PassageSupplier.supplier != supplier,
    )
    unsupplied = sorted(set(ids).difference(session.connection().scalars(others)))
    if not dry_run:
        held = _held(session, dataset_id, supplier, ids)
        session.connection().execute(delete(PassageSupplier).where(held))
        gone = dialect.among(session, Passage.id, unsupplied)
        session.connection().execute(delete(Passage).where(gone))
        _note_change(session, dataset_id, unsupplied)
    return unsupplied


def list_passages(
    session: Session, dataset_id: int, query: CorpusQuery
) -> CountedPage[CorpusPassageOut]:
    passages = select(Passage).filter_by(dataset_id=dataset_id)
    if query.source:
        source = get_source(session, dataset_id, query.source, PASSAGES)
        held = select(PassageSupplier).filter_by(dataset_id=dataset_id, passage_id=Passage.id)
        passages = passages.where(held.filter_by(supplier=supplier_of(source)).exists())
        total = source.count
    else:
        total = session.scalars(passages.with_only_columns(func.count(Passage.id))).one()
    found, cursor = fetch_page(
        session, passages, Passage.id, query, sized_by=[Passage.text, Passage.packed_metadata]
    )
    data = [
        CorpusPassageOut(id=one.id, text=one.text, metadata=unpack_metadata(one.packed_metadata))
        for one in found
    ]
    return CountedPage[CorpusPassageOut](data=data, next_cursor=cursor, total_count=total)


def _note_change(session: Session, dataset_id: int, ids: Sequence[int]) -> None:
    """The changelog is of pairs' ids. Passages share it under their ids negated."""
    note_change(session, dataset_id, [-passage_id for passage_id in ids])


def _held(
    session: Session, dataset_id: int, supplier: int, ids: Sequence[int]
) -> ColumnElement[bool]:
    of_supplier = (PassageSupplier.dataset_id == dataset_id) & (
        PassageSupplier.supplier == supplier
    )
    return of_supplier & dialect.among(session, PassageSupplier.passage_id, ids)


def _key(dataset_id: int, digest: bytes) -> bytes:
    return dataset_id.to_bytes(4) + digest
