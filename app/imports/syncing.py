"""The difference between a file and what its source supplies now, and applying that difference.

Each attempt at a sync works the difference out again from the source's stored rows. Those change
in the same transactions as the pairs, so what is left to do is right wherever an attempt ended.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session
from xxhash import xxh3_64_digest

from app.datasets import sources
from app.datasets.merging import NewPair
from app.datasets.models import Source, SourceRow
from app.datasets.names import fold
from app.datasets.sources import GivenRow
from app.datasets.suppliers import last_supplied
from app.datasets.texts import DIGEST_BYTES
from app.datasets.writer import WrittenPairs, delete_unsupplied, find_by_id
from app.db.engine import Database
from app.imports.spool import RowChunk

ROWS_PER_READ = 20_000
PAIRS_PER_WITHDRAWAL = 2000

# A stored row in memory. As plain bytes, these sort by digest and then by labels.
_ROW = np.dtype(
    [("digest", f"S{DIGEST_BYTES}"), ("labels", "S8"), ("pair_id", ">i8"), ("pair_deleted", "?")]
)
_ROW_BYTES = np.dtype(f"S{_ROW.itemsize}")
_KEY_BYTES = DIGEST_BYTES + 8

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Changes:
    """The rows of a chunk that differ from the source's."""

    chunk: RowChunk  # with only the rows to write
    rows: list[NewPair]  # what to write for each
    given: list[GivenRow]  # what to remember for each, still without its pair's id
    stay_deleted: list[GivenRow]  # changed rows whose pairs a person deleted

    def record(self, session: Session, source_id: int, written: WrittenPairs) -> None:
        remembered = self.stay_deleted + [
            GivenRow(written.id_of(row[0][0]), key, tags, False)
            for position, (row, (_, key, tags, _)) in enumerate(
                zip(self.rows, self.given, strict=True)
            )
            if position not in written.refused
        ]
        sources.add_rows(session, source_id, dict.fromkeys(remembered), written.created.values())


class Withdrawal(NamedTuple):
    """Stored rows that the file no longer has, by pair id and key."""

    gone: set[tuple[int, bytes]]
    relabelled: set[tuple[int, bytes]]  # it has their texts, with other tags or metadata


class Withdrawn(NamedTuple):
    removed: list[int]
    kept: int


class SourceDiff:
    """Load it, show it every chunk of the file, and then ask. It takes about 50 bytes a row."""

    def __init__(self, dataset_id: int, name: str, source: Source | None) -> None:
        self.dataset_id, self.name, self.source = dataset_id, name, source
        self._source_id = source.id if source else 0
        self._stored = np.empty(0, _ROW)
        self._seen: Flags = np.empty(0, bool)  # the file has this very row
        self._named: Flags = np.empty(0, bool)  # the file has its texts; set for one row of them
        # By chunk, and for each of its pairs: a stored row with its texts, or else -1, and whether
        # that row has its labels too.
        self._found: dict[int, tuple[NDArray[np.int32], Flags]] = {}

    def load(self, db: Database) -> Iterator[None]:
        """Yields after each read, so that the job can keep its lease."""
        packed, place = bytearray(), tuple_(SourceRow.pair_id, SourceRow.key)
        rows = select(SourceRow.pair_id, SourceRow.key, SourceRow.pair_deleted)
        rows = rows.filter_by(source_id=self._source_id).order_by(SourceRow.pair_id, SourceRow.key)
        following = rows
        while True:
            with db.read() as session:
                read = session.connection().execute(following.limit(ROWS_PER_READ)).all()
            if not read:
                break
            packed += b"".join(
                [key + (pair_id << 8 | deleted).to_bytes(9) for pair_id, key, deleted in read]
            )
            following = rows.where(place > tuple(read[-1][:2]))
            yield
        np.frombuffer(packed, _ROW_BYTES).sort()
        self._stored = np.frombuffer(packed, _ROW)
        self._seen, self._named = np.zeros((2, len(self._stored)), bool)

    def see(self, chunk: RowChunk) -> None:
        at, same = np.full(len(chunk.pairs), -1, np.int32), np.zeros(len(chunk.pairs), bool)
        if len(self._stored):
            sought = np.frombuffer(b"".join(_keys(chunk)), f"S{_KEY_BYTES}").astype(_ROW_BYTES)
            after = np.searchsorted(self._stored.view(_ROW_BYTES), sought)
            # A row with the same texts and other labels sorts just before or just after.
            for near in (np.maximum(after - 1, 0), np.minimum(after, len(self._stored) - 1)):
                named = self._stored["digest"][near] == sought.view(_ROW)["digest"]
                at[named] = near[named]
            same = (at >= 0) & (self._stored["labels"][at] == sought.view(_ROW)["labels"])
            self._named[at[at >= 0]] = self._seen[at[same]] = True
        self._found[chunk.end] = at, same

    @property
    def withdrawn_count(self) -> int:
        """How many of the source's pairs the file no longer has."""
        living = self._gone & ~self._stored["pair_deleted"]
        return len(np.unique(self._stored["pair_id"][living]))

    def changes(self, session: Session, chunk: RowChunk, tag_ids: Mapping[str, int]) -> Changes:
        """A known row goes to the pair that it gave before, whatever a person has made of that."""
        at, same = self._found[chunk.end]
        same = same.copy()
        same[same] = ~self._outdated[at[same]]
        places = np.flatnonzero(~same)
        known = at[places] >= 0
        pair_ids = np.zeros(len(places), np.int64)
        pair_ids[known] = self._stored["pair_id"][at[places][known]]
        differing = replace(chunk, pairs=[chunk.pairs[place] for place in places.tolist()])

        rows, ids = differing.new_pairs(tag_ids), pair_ids.tolist()
        pairs = find_by_id(session, self.dataset_id, pair_ids[known].tolist())
        # A tag that a pair lacks is new in the file, or else a person removed it.
        lacking = {
            pair_id
            for pair_id, (_, tags, _) in zip(ids, rows, strict=True)
            if pair_id in pairs and not set(tags).issubset(pairs[pair_id][1].tag_ids)
        }
        had = sources.tags_given(session, self._source_id, lacking)
        changes = Changes(replace(chunk, pairs=[]), [], [], [])
        for line, row, key, pair_id in zip(
            differing.pairs, rows, _keys(differing), ids, strict=True
        ):
            texts, tags, metadata = row
            if pair_id in pairs:
                new_tags = tuple(tag for tag in tags if tag not in had.get(texts[0], ()))
                row = (pairs[pair_id][0], *texts[1:]), new_tags, metadata
            elif pair_id:
                changes.stay_deleted.append(GivenRow(pair_id, key, tags, True))
                continue
            changes.chunk.pairs.append(line)
            changes.rows.append(row)
            changes.given.append(GivenRow(0, key, tags, False))
        return changes

    def withdrawals(self) -> Iterator[Withdrawal]:
        """All the rows of one pair come together, so that it is counted once."""
        stale = np.flatnonzero(~self._seen)
        stale = stale[np.argsort(self._stored["pair_id"][stale])]
        firsts = np.unique(self._stored["pair_id"][stale], return_index=True)[1]
        for places in np.split(stale, firsts[::PAIRS_PER_WITHDRAWAL])[1:]:
            gone = self._gone[places]
            yield Withdrawal(self._identify(places[gone]), self._identify(places[~gone]))

    def withdraw(self, session: Session, withdrawal: Withdrawal, *, dry_run: bool) -> Withdrawn:
        """The caller has locked the dataset."""
        stale = withdrawal.gone | withdrawal.relabelled
        before = sources.rows_of(session, self._source_id, {pair_id for pair_id, _ in stale})
        gone = [row for row in before if row[:2] in withdrawal.gone]
        ids = sorted({row.pair_id for row in gone if not row.pair_deleted})
        if dry_run:
            kept = last_supplied(session, self.dataset_id, ids, without_source=self._source_id)
            return Withdrawn([pair_id for pair_id in ids if pair_id not in kept], len(kept))
        # If the pair had no room for a row's new labels, the old row goes on supplying it.
        current = {(row.pair_id, row.digest) for row in before if row[:2] not in stale}
        old = [r for r in before if r[:2] in stale and (r.pair_id, r.digest) in current]
        sources.drop_rows(session, self._source_id, gone + old, before)
        removed = delete_unsupplied(session, self.dataset_id, ids)
        return Withdrawn(removed, len(ids) - len(removed))

    @cached_property
    def _gone(self) -> Flags:
        return ~self._spread(self._named)

    @cached_property
    def _outdated(self) -> Flags:
        """The file has dropped a row with these texts, so those that it still has apply anew."""
        return self._spread(~self._seen)

    def _spread(self, flags: Flags) -> Flags:
        """For each stored row, whether any row with the same texts has the flag."""
        digests, text_numbers = self._stored["digest"], np.zeros(len(flags), np.int32)
        np.cumsum(digests[1:] != digests[:-1], out=text_numbers[1:])
        flagged = np.zeros(len(flags), bool)
        flagged[text_numbers[flags]] = True
        return flagged[text_numbers]

    def _identify(self, places: NDArray[np.intp]) -> set[tuple[int, bytes]]:
        rows = self._stored[places]
        packed = rows.tobytes()  # numpy would drop the NULs at the end of a key
        keys = (packed[at : at + _KEY_BYTES] for at in range(0, len(packed), _ROW.itemsize))
        return set(zip(rows["pair_id"].tolist(), keys, strict=True))


def _keys(chunk: RowChunk) -> Sequence[bytes]:
    """The `SourceRow.key` of each pair. Stored rows depend on how it is made."""
    hashes = {
        names: xxh3_64_digest("\n".join(sorted(map(fold, names))).encode())
        for names in chunk.tag_sets()
    }
    return [
        texts[0] + (xxh3_64_digest(hashes[names] + metadata) if metadata else hashes[names])
        for _, texts, names, metadata in chunk.pairs
    ]
