"""Checked rows, kept on disk in chunks until the whole file has passed."""

import marshal
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import IO

from app.core.errors import FeedlineError, Fix
from app.core.settings import MIB
from app.corpus.service import NewPassage
from app.datasets.merging import NewPair
from app.datasets.names import fold
from app.datasets.tags import MAX_TAGS, TagLimitReached
from app.imports.errors import NotRelevant
from app.imports.rows import PairRow, Row, excerpt
from app.jobs.rejects import Reject

# One chunk is one transaction, and on SQLite every other writer waits for it: about 100 ms.
CHUNK_ROWS = 8000
CHUNK_BYTES = 4 * MIB


@dataclass(frozen=True)
class RowChunk:
    """The rows that are written in one transaction."""

    end: int  # how many of the file's rows come before the next chunk
    pairs: list[PairRow]
    rejects: list[Reject]
    passages: list[NewPassage]

    @property
    def rows(self) -> int:
        """The passages are counted apart."""
        return len(self.pairs) + len(self.rejects)

    def tag_sets(self) -> set[tuple[str, ...]]:
        return set(map(itemgetter(2), self.pairs))

    def new_pairs(self, tag_ids: Mapping[str, int]) -> list[NewPair]:
        """`tag_ids` goes by folded name."""
        ids = {
            names: tuple(sorted(tag_ids[fold(name)] for name in names)) for names in self.tag_sets()
        }
        return [(texts, ids[names], metadata) for _, texts, names, metadata in self.pairs]

    def all_rejects(self, refused: Mapping[int, FeedlineError]) -> list[Reject]:
        """The rejects, and one for the pair at each of these positions: it had no room."""
        rejects = list(self.rejects)
        for position, error in refused.items():
            line, texts, *_ = self.pairs[position]
            cells = [text.decode() for text in texts[1:] if text]
            rejects.append(Reject.of(line, error, excerpt(cells)))
        return sorted(rejects, key=lambda reject: reject.line)


class Spool:
    """A file of chunks. It is private to this process, which makes `marshal` safe to load."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.rows = 0
        self.rejected = 0
        self.faulty = 0  # rejected for another reason than `not_relevant`
        self.has_metadata = False
        self.rejected_earlier = 0  # among the rows that an earlier attempt wrote
        self.tags: dict[str, str] = {}  # the first spelling of each, by folded name

    def fill(self, rows: Iterator[Row], written: int, see: Callable[[RowChunk], None]) -> None:
        """Take in every row. The first `written` are shown to `see`, and not kept."""
        while (chunk := _next_chunk(rows, self.rows, written)).end > self.rows:
            self.rows = chunk.end
            self.rejected += len(chunk.rejects)
            self.faulty += sum(reject.error != NotRelevant.code for reject in chunk.rejects)
            self.has_metadata |= any(map(itemgetter(3), chunk.pairs))
            self._note_tags(chunk)
            if chunk.end > written:
                rejects = list(map(tuple, chunk.rejects))
                packed = marshal.dumps((chunk.end, chunk.pairs, rejects, chunk.passages))
                self._file.writelines([len(packed).to_bytes(8), packed])
            else:
                self.rejected_earlier = self.rejected
            see(chunk)

    def chunks(self) -> Iterator[RowChunk]:
        self._file.seek(0)
        while size := int.from_bytes(self._file.read(8)):
            end, pairs, rejects, passages = marshal.loads(self._file.read(size))
            yield RowChunk(end, pairs, list(map(Reject._make, rejects)), passages)

    def _note_tags(self, chunk: RowChunk) -> None:
        for names in dict.fromkeys(map(itemgetter(2), chunk.pairs)):
            for name in names:
                self.tags.setdefault(fold(name), name)
        if len(self.tags) > MAX_TAGS:
            raise TagLimitReached(
                f"A project holds {MAX_TAGS} tags, and the file has more. Use fewer.",
                fixes=[Fix("To take them from another column", {"tags_column": "NAME"}, ["NAME"])],
            )


def _next_chunk(rows: Iterator[Row], start: int, written: int) -> RowChunk:
    """No chunk reaches across `written`, so each is either wholly written or not at all."""
    most = min(CHUNK_ROWS, written - start) if start < written else CHUNK_ROWS
    pairs: list[PairRow] = []
    rejects: list[Reject] = []
    passages: list[NewPassage] = []
    size = 0
    for row in islice(rows, most):
        if type(row) is Reject:  # `isinstance` is slow to say no
            rejects.append(row)
            size += len(row.record)
        else:
            _, (digest, anchor, positive, negative), _, metadata = row
            if anchor:
                pairs.append(row)
            else:
                passages.append((digest, positive, metadata))
            size += len(anchor) + len(positive) + len(negative or b"") + len(metadata or b"")
        if size >= CHUNK_BYTES:
            break
    return RowChunk(start + len(pairs) + len(rejects) + len(passages), pairs, rejects, passages)
