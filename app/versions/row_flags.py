"""One byte of flags for each frozen pair: its side of the split, and what it repeats.

With it an export can leave out repeats and close groups as it streams, and remember nothing.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from xxhash import xxh3_64_intdigest, xxh3_128_digest

from app.datasets.names import fold
from app.db.scratch import scratch_database
from app.db.tables import Json
from app.versions.schemas import Profile, Split

EVAL = 1
HAS_NEGATIVE = 2
FIRST_OF_ANCHOR = 4
LAST_OF_ANCHOR = 8
ANCHOR_HAS_NEGATIVE = 16
NEW_MATCH = 32  # no earlier pair has this anchor and positive
NEW_POSITIVE = 64  # no earlier positive or negative is this passage
NEW_NEGATIVE = 128

_SCHEMA = "CREATE TABLE pairs (anchor BLOB, positive BLOB, negative BLOB)"
_INDEX = "CREATE INDEX by_anchor ON pairs (anchor, positive, negative IS NOT NULL)"
# Each gives the row ids of some pairs, and the mark for each.
_FINDERS = (
    f"SELECT min(rowid), {FIRST_OF_ANCHOR} FROM pairs GROUP BY anchor",
    f"SELECT max(rowid), {LAST_OF_ANCHOR} FROM pairs GROUP BY anchor",
    f"SELECT min(rowid), {NEW_MATCH} FROM pairs GROUP BY anchor, positive",
    f"""SELECT rowid, {ANCHOR_HAS_NEGATIVE} FROM pairs WHERE anchor IN (
            SELECT anchor FROM pairs GROUP BY anchor HAVING max(negative IS NOT NULL))""",
    f"""SELECT min(place) / 2, iif(min(place) % 2, {NEW_NEGATIVE}, {NEW_POSITIVE}) FROM (
            SELECT positive AS passage, 2 * rowid AS place FROM pairs UNION ALL
            SELECT negative, 2 * rowid + 1 FROM pairs WHERE negative IS NOT NULL
        ) GROUP BY passage""",
)


class Needs(NamedTuple):
    to_be_used: int
    to_make_a_row: int


NEEDS = {
    Profile.PAIRS: Needs(NEW_MATCH, NEW_MATCH),
    Profile.TRIPLETS: Needs(HAS_NEGATIVE, HAS_NEGATIVE),
    Profile.FLAGEMBEDDING: Needs(ANCHOR_HAS_NEGATIVE, ANCHOR_HAS_NEGATIVE | LAST_OF_ANCHOR),
    Profile.BEIR: Needs(NEW_MATCH, NEW_MATCH),
    Profile.FULL: Needs(0, 0),
}


def flags_with(needed: int, split: Split) -> frozenset[int]:
    sides = {Split.TRAIN: [0], Split.EVAL: [EVAL], Split.ALL: [0, EVAL]}[split]
    return frozenset(m for m in range(256) if m & needed == needed and m & EVAL in sides)


def text_key(text: str) -> bytes:
    return xxh3_128_digest(text.encode())


class Flagger:
    """Takes the pairs in order. Their marks are whole once `finish` has run."""

    def __init__(self, scratch: sqlite3.Connection, eval_fraction: float) -> None:
        self._scratch, self._eval_fraction = scratch, eval_fraction
        self.marks = bytearray()

    def add(self, pairs: Sequence[Json]) -> None:
        keys = []
        for pair in pairs:
            anchor, negative = pair["anchor"], pair["negative"]
            keys.append(
                (text_key(anchor), text_key(pair["positive"]), negative and text_key(negative))
            )
            side = EVAL if is_eval(anchor, self._eval_fraction) else 0
            self.marks.append(side | HAS_NEGATIVE if negative else side)
        self._scratch.executemany("INSERT INTO pairs VALUES (?, ?, ?)", keys)

    def finish(self, report: Callable[[float], None]) -> None:
        self._scratch.execute(_INDEX)
        marks = self.marks
        for done, finder in enumerate(_FINDERS):
            report(done / len(_FINDERS))
            for row_id, mark in self._scratch.execute(finder):
                marks[row_id - 1] |= mark


@contextmanager
def flagging(eval_fraction: float) -> Iterator[Flagger]:
    with scratch_database(_SCHEMA) as scratch:
        yield Flagger(scratch, eval_fraction)


def yields(marks: bytearray) -> Json:
    """For each profile and split, its rows and the pairs that it leaves out."""
    seen = Counter(marks)

    def count(needed: int, split: Split) -> int:
        return sum(seen[mark] for mark in flags_with(needed, split))

    return {
        profile.value: {
            split.value: {
                "rows": count(needs.to_make_a_row, split),
                "left_out": count(0, split) - count(needs.to_be_used, split),
            }
            for split in Split
        }
        for profile, needs in NEEDS.items()
    }


def is_eval(anchor: str, eval_fraction: float) -> bool:
    """It depends on the anchor alone, so raising the fraction only moves anchors to `eval`."""
    if not eval_fraction:
        return False
    bare = "".join(fold(anchor).split())
    return xxh3_64_intdigest(bare.encode()) < eval_fraction * 2**64
