"""Reads passages a block of pairs at a time, and puts them in an index. A repeat does no harm."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import Result, bindparam, select
from sqlalchemy.orm import Session
from tantivy import IndexWriter
from xxhash import xxh3_64_intdigest

from app.datasets.changelog import BLOCK_IDS
from app.datasets.models import Pair
from app.db.dialect import among
from app.playground.engine import PassageIndex, spaced

# Between commits, which bound the memory of this process and of tantivy's queue.
MAX_KEYS = 400_000
MAX_CHARS = 128_000_000

_TEXTS = select(Pair.id, Pair.positive, Pair.negative)
_OF_BLOCK = _TEXTS.order_by(Pair.id).where(
    Pair.dataset_id == bindparam("dataset"), Pair.id.between(bindparam("first"), bindparam("last"))
)


class IndexedText(NamedTuple):
    key: int  # a hash of the text
    pair_id: int
    text: str


def of_block(session: Session, dataset_id: int, block: int) -> list[IndexedText]:
    first = block * BLOCK_IDS
    bounds = {"dataset": dataset_id, "first": first, "last": first + BLOCK_IDS - 1}
    return list(_passages(session.connection().execute(_OF_BLOCK, bounds)))


def of_pairs(session: Session, dataset_id: int, ids: Sequence[int]) -> list[IndexedText]:
    these = _TEXTS.where(Pair.dataset_id == dataset_id, among(session, Pair.id, ids))
    return list(_passages(session.connection().execute(these)))


def _passages(rows: Result[int, str, str | None]) -> Iterator[IndexedText]:
    for pair_id, *texts in rows.all():
        for text in filter(None, texts):
            yield IndexedText(xxh3_64_intdigest(text.encode()) >> 1, pair_id, text)


def update(index: PassageIndex, blocks: Iterable[tuple[int, Sequence[IndexedText]]]) -> None:
    with index.words.writer() as words, index.blocks.writer() as uses:
        batch = _Batch(index, words, uses)
        for block, passages in blocks:
            batch.replace(block, passages)
            if batch.is_full:
                batch.commit()
                batch = _Batch(index, words, uses)
        batch.commit()


class _Batch:
    def __init__(self, index: PassageIndex, words: IndexWriter, blocks: IndexWriter) -> None:
        self._index, self._words, self._blocks = index, words, blocks
        self._seen: set[int] = set()
        self._left: set[int] = set()  # left a block, and may be in no other
        self._chars = 0

    @property
    def is_full(self) -> bool:
        return len(self._seen) + len(self._left) > MAX_KEYS or self._chars > MAX_CHARS

    def replace(self, block: int, passages: Sequence[IndexedText]) -> None:
        pairs = {key: pair_id for key, pair_id, _ in reversed(passages)}
        if before := self._index.blocks.find("block", block).get_all("key"):
            self._left |= set(before) - pairs.keys()
            self._blocks.delete_documents_by_term("block", block)
        if pairs:
            _add(self._blocks, block=block, key=list(pairs), pair=list(pairs.values()))
        for key, _, text in passages:
            if key not in self._seen and not self._index.words.has(key):
                _add(self._words, key=key, text=spaced(text))
                self._chars += len(text)
            self._seen.add(key)

    def commit(self) -> None:
        self._index.blocks.commit(self._blocks)
        for key in self._left:
            if not self._index.blocks.has(key):
                self._words.delete_documents_by_term("key", key)
        self._index.words.commit(self._words)


def _add(writer: IndexWriter, **fields: object) -> None:
    writer.add_json(orjson.dumps(fields).decode())
