"""Reads the texts of pairs and corpus by block, and indexes them. A repeat does no harm."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Select, select
from sqlalchemy.orm import Session
from tantivy import IndexWriter
from xxhash import xxh3_64_intdigest

from app.corpus.models import Passage
from app.datasets.changelog import BLOCK_IDS
from app.datasets.models import Pair
from app.db.dialect import among, bytes_in
from app.playground.engine import PassageIndex, spaced

# Between commits, which bound the memory of this process and of tantivy's queue.
MAX_KEYS = 400_000
MAX_CHARS = 128_000_000

_OF_PAIRS = select(Pair.id, Pair.positive, Pair.negative)
_OF_CORPUS = select(-Passage.id, Passage.text).select_from(Passage)


class IndexedText(NamedTuple):
    key: int  # a hash of the text
    holder: int  # the id of a pair that has it, or that of a passage of the corpus, negated
    text: str


def of_block(session: Session, dataset_id: int, block: int) -> list[IndexedText]:
    first, last = block * BLOCK_IDS, (block + 1) * BLOCK_IDS - 1
    if block < 0:
        texts: Select[*tuple[Any, ...]] = _OF_CORPUS.where(Passage.id.between(-last, -first))
    else:
        texts = _OF_PAIRS.where(Pair.id.between(first, last)).order_by(Pair.id)
    return list(_read(session, dataset_id, texts))


def of_holders(session: Session, dataset_id: int, holders: Sequence[int]) -> list[IndexedText]:
    return [text for one in _held_by(session, holders) for text in _read(session, dataset_id, one)]


def sizes_of(session: Session, dataset_id: int, holders: Sequence[int]) -> dict[int, int]:
    """How many bytes `of_holders` would read for each."""
    of_pairs, of_corpus = _held_by(session, holders)
    measured = (
        of_pairs.with_only_columns(Pair.id, bytes_in(session, Pair.positive, Pair.negative)),
        of_corpus.with_only_columns(-Passage.id, bytes_in(session, Passage.text)),
    )
    found = (session.connection().execute(one.filter_by(dataset_id=dataset_id)) for one in measured)
    return {holder: size for rows in found for holder, size in rows}


def _held_by(session: Session, holders: Sequence[int]) -> Iterator[Select[*tuple[Any, ...]]]:
    yield _OF_PAIRS.where(among(session, Pair.id, holders))
    yield _OF_CORPUS.where(among(session, Passage.id, [-holder for holder in holders]))


def _read(
    session: Session, dataset_id: int, texts: Select[*tuple[Any, ...]]
) -> Iterator[IndexedText]:
    for holder, *held in session.connection().execute(texts.filter_by(dataset_id=dataset_id)).all():
        for text in filter(None, held):
            yield IndexedText(xxh3_64_intdigest(text.encode()) >> 1, holder, text)


def update(index: PassageIndex, blocks: Iterable[tuple[int, Sequence[IndexedText]]]) -> None:
    with index.words.writer() as words, index.blocks.writer() as uses:
        batch = _PendingCommit(index, words, uses)
        for block, passages in blocks:
            batch.replace(block, passages)
            if batch.is_full:
                batch.commit()
                batch = _PendingCommit(index, words, uses)
        batch.commit()


class _PendingCommit:
    def __init__(self, index: PassageIndex, words: IndexWriter, blocks: IndexWriter) -> None:
        self._index, self._words, self._blocks = index, words, blocks
        self._seen: set[int] = set()
        self._left: set[int] = set()  # left a block, and may be in no other
        self._chars = 0

    @property
    def is_full(self) -> bool:
        return len(self._seen) + len(self._left) > MAX_KEYS or self._chars > MAX_CHARS

    def replace(self, block: int, passages: Sequence[IndexedText]) -> None:
        pairs = {key: holder for key, holder, _ in reversed(passages)}
        for before in self._index.blocks.find("block", block):
            self._left |= set(before.get_all("key")) - pairs.keys()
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
