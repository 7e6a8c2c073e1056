"""Bringing an index in line with blocks of pairs. Giving it a block again does no harm."""

from collections.abc import Iterable, Sequence

import orjson
from tantivy import IndexWriter

from app.playground.engine import PassageIndex
from app.playground.passages import Passage
from app.playground.words import spaced

# Between commits, which bound the memory of this process and of tantivy's queue.
MAX_KEYS = 400_000
MAX_CHARS = 128_000_000


def update(index: PassageIndex, blocks: Iterable[tuple[int, Sequence[Passage]]]) -> None:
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

    def replace(self, block: int, passages: Sequence[Passage]) -> None:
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
