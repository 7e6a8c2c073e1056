"""A dataset's index in a folder. It is two tantivy indexes, so that only passages count in BM25.

`words` has a document for each distinct passage. `blocks` has one for each block of pairs, which
tells what pair has a passage, and when the last one that had it is gone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, cast

import orjson
from tantivy import DocAddress, Document, Index, IndexWriter, Occur, Query, Schema, SchemaBuilder

from app.playground.words import analyzer, words_of

MAX_QUERY_WORDS = 32
WRITER_BYTES = 96_000_000

_WORDS = (
    SchemaBuilder()
    .add_integer_field("key", indexed=True, fast=True)
    .add_text_field("text", tokenizer_name="words", index_option="freq")
    .build()
)
_BLOCKS = (
    SchemaBuilder()
    .add_integer_field("block", indexed=True)
    .add_integer_field("key", indexed=True, stored=True)
    .add_integer_field("pair", stored=True)  # one for each key, in the same order
    .build()
)


class Hit(NamedTuple):
    key: int
    pair_id: int
    score: float


class Part:
    """One tantivy index, as of its last commit. It stays readable if its files are removed."""

    def __init__(self, schema: Schema, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._schema, self._folder, self._index = schema, folder, Index(schema, str(folder))
        self._index.register_tokenizer("words", analyzer())
        self._index.config_reader("manual")
        self.searcher = self._index.searcher()

    def has(self, key: int) -> bool:
        """The first test is far quicker, but also counts deleted documents."""
        return bool(self.searcher.doc_freq("key", key) and self._first("key", key))

    def find(self, field: str, value: int) -> Document:
        """An empty document if none has the value."""
        first = self._first(field, value)
        return self.searcher.doc(first[0]) if first else Document()

    def share_alive(self) -> float:
        segments = orjson.loads((self._folder / "meta.json").read_bytes())["segments"]
        written: int = sum(segment["max_doc"] for segment in segments)
        return self.searcher.num_docs / written if written else 1

    def commit(self, writer: IndexWriter) -> None:
        writer.commit()
        self._index.reload()
        self.searcher = self._index.searcher()

    @contextmanager
    def writer(self) -> Iterator[IndexWriter]:
        """No thread of it touches the folder after the block."""
        writer = self._index.writer(WRITER_BYTES, num_threads=1)
        try:
            yield writer
        finally:
            writer.wait_merging_threads()

    def _first(self, field: str, value: int) -> list[DocAddress]:
        term = Query.term_query(self._schema, field, value, "basic")
        return [address for _, address in self.searcher.search(term, 1, count=False).hits]


class PassageIndex:
    def __init__(self, folder: Path) -> None:
        self.words = Part(_WORDS, folder / "words")
        self.blocks = Part(_BLOCKS, folder / "blocks")

    def search(self, text: str, offset: int, limit: int) -> list[Hit]:
        terms = [Query.term_query(_WORDS, "text", word, "freq") for word in self._rarest(text)]
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        hits = self.words.searcher.search(query, limit, count=False, offset=offset).hits
        keys = self.words.searcher.fast_field_values("key", [address for _, address in hits])
        scored = zip(cast(list[int], keys), hits, strict=True)
        return [Hit(key, self._pair_with(key), score) for key, (score, _) in scored]

    def share_removed(self, emptied_blocks: int) -> float:
        """The share of its passages that would be deleted ones, if that many blocks lost all."""
        lost = emptied_blocks / max(self.blocks.searcher.num_docs, 1)
        return 1 - (1 - lost) * self.words.share_alive()

    def _rarest(self, text: str) -> list[str]:
        """A long query's common words would cost the most time, and change the order least."""
        counts = {word: self.words.searcher.doc_freq("text", word) for word in words_of(text)}
        return sorted(filter(counts.get, counts), key=counts.__getitem__)[:MAX_QUERY_WORDS]

    def _pair_with(self, key: int) -> int:
        block = self.blocks.find("key", key)
        pair_id: int = block.get_all("pair")[block.get_all("key").index(key)]
        return pair_id
