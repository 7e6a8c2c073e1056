"""A version's file: a line of JSON for each pair, oldest first, then one for each passage of the
corpus, then a byte of flags for each pair.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

import orjson

from app.core.errors import InvalidRequest
from app.core.settings import MIB
from app.core.storage import Storage
from app.db.tables import Json
from app.formats.writers import json_line
from app.http.pagination import PAGE_BYTES
from app.versions.models import FILE_PREFIX, Version
from app.versions.row_flags import flagging, yields

Flagged = tuple[Json, int]


class FrozenRows(NamedTuple):
    """Some of what a version holds. All batches of pairs come before those of passages."""

    pairs: list[Json]
    passages: list[Json]


class Place(NamedTuple):
    """Where a pair is in the file."""

    byte: int = 0
    row: int = 0


def write_snapshot(
    storage: Storage,
    version: Version,
    batches: Iterable[FrozenRows],
    report_flagging: Callable[[float], None],
) -> None:
    """Store the batches, and fill in what `version` says of its file."""
    digest = hashlib.sha256()
    version.size = version.corpus_size = version.corpus_count = 0

    def pieces() -> Iterator[bytes]:
        for pairs, passages in batches:
            flagger.add_pairs(pairs)
            flagger.add_corpus(passages)
            of_pairs, of_corpus = (b"".join(map(json_line, rows)) for rows in (pairs, passages))
            digest.update(of_pairs)
            version.size += len(of_pairs)
            version.corpus_size += len(of_corpus)
            version.corpus_count += len(passages)
            yield of_pairs + of_corpus
        flagger.finish(report_flagging)
        version.eval_seen_in_train = flagger.count_eval_seen_in_train()
        yield bytes(flagger.flags)

    with flagging(version.eval_fraction, version.split_by) as flagger:
        stored = storage.save(FILE_PREFIX, pieces())
    version.file_key, version.file_sha256 = stored.key, stored.sha256
    version.sha256 = digest.hexdigest()
    version.pair_count, version.profiles = len(flagger.flags), yields(flagger.flags)


@dataclass(frozen=True)
class Snapshot:
    storage: Storage
    version: Version

    def pairs(self, wanted: Collection[int]) -> Iterator[Flagged]:
        """Those whose flags are among `wanted`."""
        with self._open(0) as lines:
            for flags, line in zip(self._flags(0), lines, strict=False):
                if flags in wanted:
                    yield orjson.loads(line), flags

    def pair_lines(self) -> Iterator[tuple[int, bytes]]:
        """Each with the byte at which it starts."""
        return self._lines(0, self.version.size)

    def corpus(self) -> Iterator[Json]:
        lines = self._lines(self.version.size, self.version.size + self.version.corpus_size)
        return (orjson.loads(line) for _, line in lines)

    def lines_at(self, starts: Iterable[int]) -> Iterator[bytes]:
        with self._open(0) as file:
            for start in starts:
                file.seek(start)
                yield file.readline()

    def page(self, start: Place, limit: int) -> tuple[list[Flagged], Place | None]:
        """Some pairs from `start` on, and where the next page starts."""
        end = self.version.size
        with self._open(min(max(start.byte - 1, 0), end)) as file:
            is_inside = start.byte < end and start.row < self.version.pair_count
            if any(start) and not (is_inside and file.read(1) == b"\n"):
                raise InvalidRequest("cursor: Give a `next_cursor` of this version, or none.")
            pairs: list[Flagged] = []
            for flags in self._flags(start.row):
                if len(pairs) == limit or file.tell() >= min(end, start.byte + PAGE_BYTES):
                    break
                pairs.append((orjson.loads(file.readline()), flags))
            return pairs, Place(file.tell(), start.row + len(pairs)) if file.tell() < end else None

    def _flags(self, first_row: int) -> Iterator[int]:
        with self._open(self.version.size + self.version.corpus_size + first_row) as file:
            yield from chain.from_iterable(iter(partial(file.read, MIB), b""))

    def _lines(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        with self._open(start) as file:
            while start < end:
                yield start, (line := file.readline())
                start += len(line)

    def _open(self, position: int) -> BinaryIO:
        file = self.storage.open(self.version.file_key)
        file.seek(position)
        return file
