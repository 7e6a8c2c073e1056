"""Which pairs one version has and another lacks. A pair is known by its texts, whatever its id.

Versions never change, so each host works a diff out once and keeps it in its cache. The file has
the two counts, then where each added pair and each removed pair starts in its version's file.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

import orjson

from app.core.runtime import Runtime
from app.db.scratch import scratch_database
from app.http.pagination import PAGE_BYTES
from app.versions.models import Version
from app.versions.row_flags import text_key
from app.versions.schemas import ChangedPairOut, DiffOut, DiffQuery
from app.versions.snapshot import Snapshot

CACHED_DIFFS = 64

_NUMBER = struct.Struct("<Q")
_END = -1, b""
_SCHEMA = "CREATE TABLE lines (texts BLOB, is_removed INT, start INT)"
_UNMATCHED = """
    CREATE TABLE changes AS SELECT is_removed, start FROM lines GROUP BY texts HAVING count(*) = 1
"""


def diff(runtime: Runtime, new: Version, old: Version, query: DiffQuery) -> DiffOut:
    """Added pairs come first, then removed ones, each oldest first."""
    snapshots = Snapshot(runtime.storage, new), Snapshot(runtime.storage, old)
    with _open_cached(runtime.settings.home / "cache" / "diffs", *snapshots) as file:
        added, removed = _read_numbers(file, 2)
        first = max(int(query.cursor or 0), added if query.change == "removed" else 0)
        end = added if query.change == "added" else added + removed
        file.seek(_NUMBER.size * (2 + min(first, end)))
        starts = _read_numbers(file, max(min(query.limit, end - first), 0))
    cut = max(added - first, 0)
    lines = chain(snapshots[0].lines_at(starts[:cut]), snapshots[1].lines_at(starts[cut:]))
    pairs, size = [], 0
    for place, line in enumerate(lines, first):
        change = "added" if place < added else "removed"
        pairs.append(ChangedPairOut(change=change, **orjson.loads(line)))
        if (size := size + len(line)) >= PAGE_BYTES:
            break
    cursor = str(first + len(pairs)) if first + len(pairs) < end else None
    return DiffOut(added=added, removed=removed, data=pairs, next_cursor=cursor)


def _open_cached(folder: Path, new: Snapshot, old: Snapshot) -> BinaryIO:
    path = folder / f"{new.version.sha256}-{old.version.sha256}"
    with suppress(FileNotFoundError):
        return path.open("rb")
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):  # another request is making room too
        for stale in sorted(folder.iterdir(), key=lambda p: p.stat().st_mtime)[:-CACHED_DIFFS]:
            stale.unlink()
    draft = folder / f"draft-{uuid4().hex}"
    with draft.open("wb") as file:
        file.writelines(map(_NUMBER.pack, _work_out(new, old)))
        file.flush()
        os.fsync(file.fileno())
    return draft.replace(path).open("rb")


def _work_out(new: Snapshot, old: Snapshot) -> Iterator[int]:
    with scratch_database(_SCHEMA) as scratch:
        scratch.executemany("INSERT INTO lines VALUES (?, ?, ?)", _differing_lines(new, old))
        scratch.execute(_UNMATCHED)
        counts = "SELECT total(NOT is_removed), total(is_removed) FROM changes"
        yield from map(int, scratch.execute(counts).fetchone())
        for (start,) in scratch.execute("SELECT start FROM changes ORDER BY is_removed, start"):
            yield start


def _differing_lines(new: Snapshot, old: Snapshot) -> Iterator[tuple[bytes, bool, int]]:
    """Both files are in order of id, so the lines that they share drop out in one pass."""
    sides = new.pair_lines(), old.pair_lines()
    heads = [next(side, _END) for side in sides]
    while heads != [_END, _END]:
        if heads[0][1] == heads[1][1]:
            heads = [next(sides[0], _END), next(sides[1], _END)]
            continue
        is_removed = _id_in(heads[1][1]) < _id_in(heads[0][1])
        start, line = heads[is_removed]
        pair = orjson.loads(line)
        texts = "\0".join((pair["anchor"], pair["positive"], pair["negative"] or ""))
        yield text_key(texts), is_removed, start
        heads[is_removed] = next(sides[is_removed], _END)


def _id_in(line: bytes) -> float:
    return int(line[len(b'{"id":') : line.index(b",")]) if line else float("inf")


def _read_numbers(file: BinaryIO, count: int) -> list[int]:
    return [number for (number,) in _NUMBER.iter_unpack(file.read(count * _NUMBER.size))]
