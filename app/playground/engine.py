"""A dataset's index in a folder. It is two tantivy indexes, so that only passages count in BM25.

`words` has a document for each distinct passage. `blocks` has one for each block of pairs, which
tells what pair has a passage, and when the last one that had it is gone. The corpus has blocks of
its own, below zero.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from operator import add
from pathlib import Path
from typing import NamedTuple, cast
from unicodedata import combining, normalize

import orjson
from tantivy import (
    DocAddress,
    Document,
    Filter,
    Index,
    IndexWriter,
    Occur,
    Query,
    Schema,
    SchemaBuilder,
    TextAnalyzer,
    TextAnalyzerBuilder,
    Tokenizer,
)

from app.core.scripts import HAN, HANGUL, UNSPACED

MAX_QUERY_WORDS = 32
WRITER_BYTES = 96_000_000
MAX_WORD_BYTES = 128

_KANA_VOICING = 8  # the combining class of marks that make another letter, not an accent
_ACCENTS = "".join(c for c in map(chr, range(0x10000)) if combining(c) not in (0, _KANA_VOICING))
_IGNORED = re.compile(f"[{_ACCENTS}\N{SOFT HYPHEN}\N{ZERO WIDTH JOINER}\N{ARABIC TATWEEL}]")

_UNSPACED = re.compile(f"[{UNSPACED}{HANGUL}]+")
_WORD_BY_ITSELF = re.compile(f"[{HAN}{HANGUL}]")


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
    holder: int  # see `IndexedText`
    score: float


class Subindex:
    """One tantivy index, as of its last commit. It stays readable if its files are removed."""

    def __init__(self, schema: Schema, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._schema, self._folder, self._index = schema, folder, Index(schema, str(folder))
        self._index.register_tokenizer("words", analyzer())
        self._index.config_reader("manual")
        self.searcher = self._index.searcher()

    def has(self, key: int) -> bool:
        """The first test is far quicker, but also counts deleted documents."""
        return bool(self.searcher.doc_freq("key", key) and self._addresses("key", key, 1))

    def find(self, field: str, value: int, most: int = 1) -> list[Document]:
        return list(map(self.searcher.doc, self._addresses(field, value, most)))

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

    def _addresses(self, field: str, value: int, most: int) -> list[DocAddress]:
        term = Query.term_query(self._schema, field, value, "basic")
        return [address for _, address in self.searcher.search(term, most, count=False).hits]


class PassageIndex:
    def __init__(self, folder: Path) -> None:
        self.words = Subindex(_WORDS, folder / "words")
        self.blocks = Subindex(_BLOCKS, folder / "blocks")

    def search(self, text: str, offset: int, limit: int) -> list[Hit]:
        terms = [Query.term_query(_WORDS, "text", word, "freq") for word in self._rarest(text)]
        query = Query.boolean_query([(Occur.Should, term) for term in terms])
        hits = self.words.searcher.search(query, limit, count=False, offset=offset).hits
        keys = self.words.searcher.fast_field_values("key", [address for _, address in hits])
        scored = zip(cast(list[int], keys), hits, strict=True)
        return [Hit(key, self._holder_of(key), score) for key, (score, _) in scored]

    def share_removed(self, emptied_blocks: int) -> float:
        """The share of its passages that would be deleted ones, if that many blocks lost all."""
        lost = emptied_blocks / max(self.blocks.searcher.num_docs, 1)
        return 1 - (1 - lost) * self.words.share_alive()

    def _rarest(self, text: str) -> list[str]:
        """A long query's common words would cost the most time, and change the order least."""
        counts = {word: self.words.searcher.doc_freq("text", word) for word in words_of(text)}
        return sorted(filter(counts.get, counts), key=counts.__getitem__)[:MAX_QUERY_WORDS]

    def _holder_of(self, key: int) -> int:
        """A pair, if any has the text. One block of the corpus at most has it, so two will tell."""
        blocks = self.blocks.find("key", key, most=2)
        holders: list[int] = [b.get_all("pair")[b.get_all("key").index(key)] for b in blocks]
        return next((holder for holder in holders if holder > 0), holders[0])


def spaced(text: str) -> str:
    """Without case and accents, and with spaces in scripts that have none. For `analyzer`."""
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", normalize("NFKD", text).casefold())
    return _UNSPACED.sub(_in_twos, normalize("NFC", bare))


def analyzer(*skipping: Filter) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(MAX_WORD_BYTES))
    for step in *skipping, Filter.ascii_fold(), Filter.stemmer("english"):
        builder = builder.filter(step)
    return builder.build()


def words_of(query: str) -> list[str]:
    """Without English stop words, unless it has no others.

    "I" is one: questions are full of it and answers are not, so it would weigh as a rare word.
    """
    telling = analyzer(Filter.stopword("english"), Filter.custom_stopword(["i"]))
    return telling.analyze(spaced(query)) or analyzer().analyze(spaced(query))


def _in_twos(match: re.Match[str]) -> str:
    """Overlapping pairs of characters find words with no dictionary of them."""
    run = match[0]
    pieces = [*map(add, run, run[1:]), *_WORD_BY_ITSELF.findall(run)] or [run]
    return f" {' '.join(pieces)} "
