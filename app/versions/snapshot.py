"""A version's file: a line of JSON for each pair, oldest first, and then a mark for each."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO

import orjson

from app.core.errors import InvalidRequest
from app.core.settings import MIB
from app.core.storage import Storage
from app.db.tables import Json
from app.formats.writers import json_line
from app.versions.models import FILE_PREFIX, Version
from app.versions.row_flags import flagging, yields

Flagged = tuple[Json, int]


def write_snapshot(
    storage: Storage,
    version: Version,
    batches: Iterable[Sequence[Json]],
    report_flagging: Callable[[float], None],
) -> None:
    """Store the pairs, and fill in what `version` says of its file."""
    digest, version.size = hashlib.sha256(), 0

    def pieces() -> Iterator[bytes]:
        for batch in batches:
            flagger.add(batch)
            lines = b"".join(map(json_line, batch))
            digest.update(lines)
            version.size += len(lines)
            yield lines
        flagger.finish(report_flagging)
        yield bytes(flagger.marks)

    with flagging(version.eval_fraction) as flagger:
        version.file_key = storage.save(FILE_PREFIX, pieces()).key
    version.sha256 = digest.hexdigest()
    version.pair_count, version.profiles = len(flagger.marks), yields(flagger.marks)


@dataclass(frozen=True)
class Snapshot:
    storage: Storage
    version: Version

    def pairs(self, wanted: Collection[int]) -> Iterator[Flagged]:
        """Those whose mark is one of `wanted`."""
        with self._open(0) as lines, self._open(self.version.size) as tail:
            marks = chain.from_iterable(iter(partial(tail.read, MIB), b""))
            for mark, line in zip(marks, lines, strict=False):
                if mark in wanted:
                    yield orjson.loads(line), mark

    def page(self, start: int, limit: int) -> tuple[list[Json], int | None]:
        """The pairs from the byte at `start` on, and where the next page starts."""
        end = self.version.size
        with self._open(min(max(start - 1, 0), end)) as file:
            if start and (start >= end or file.read(1) != b"\n"):
                raise InvalidRequest("cursor: Give a `next_cursor` of this version, or none.")
            pairs: list[Json] = []
            while len(pairs) < limit and file.tell() < end:
                pairs.append(orjson.loads(file.readline()))
            return pairs, file.tell() if file.tell() < end else None

    def _open(self, position: int) -> BinaryIO:
        file = self.storage.open(self.version.file_key)
        file.seek(position)
        return file
