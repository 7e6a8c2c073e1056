"""One byte of flags for each frozen pair: its side of the split, and what it repeats.

With it an export can leave out repeats and close groups as it streams, and remember nothing.
"""

import sqlite3
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from xxhash import xxh3_64_intdigest, xxh3_128_digest

from app.datasets.names import fold
from app.db.scratch import scratch_database
from app.db.tables import Json
from app.versions.schemas import Profile, Split, SplitBy

EVAL = 1
HAS_NEGATIVE = 2
FIRST_OF_ANCHOR = 4
LAST_OF_ANCHOR = 8
ANCHOR_HAS_NEGATIVE = 16
NEW_MATCH = 32  # no earlier pair has this anchor and positive
NEW_POSITIVE = 64  # neither the corpus nor an earlier positive or negative is this passage
NEW_NEGATIVE = 128

_SCHEMA = """
    CREATE TABLE pairs (anchor BLOB, positive BLOB, negative BLOB, question INT);
    CREATE TABLE corpus (passage BLOB)
"""
_INDEX = "CREATE INDEX by_anchor ON pairs (anchor, positive, negative IS NOT NULL)"
# Each selects the row ids of some pairs, and a flag to set for each.
_FINDERS = (
    f"SELECT min(rowid), {FIRST_OF_ANCHOR} FROM pairs GROUP BY anchor",
    f"SELECT max(rowid), {LAST_OF_ANCHOR} FROM pairs GROUP BY anchor",
    f"SELECT min(rowid), {NEW_MATCH} FROM pairs GROUP BY anchor, positive",
    f"""SELECT rowid, {ANCHOR_HAS_NEGATIVE} FROM pairs WHERE anchor IN (
            SELECT anchor FROM pairs GROUP BY anchor HAVING max(negative IS NOT NULL))""",
    f"""SELECT min(place) / 2, iif(min(place) % 2, {NEW_NEGATIVE}, {NEW_POSITIVE}) FROM (
            SELECT positive AS passage, 2 * rowid AS place FROM pairs UNION ALL
            SELECT negative, 2 * rowid + 1 FROM pairs WHERE negative IS NOT NULL UNION ALL
            SELECT passage, 0 FROM corpus
        ) GROUP BY passage HAVING min(place)""",
)
# Each pair that shares the column with an earlier one, and the first that has it.
_SHARING = """
    SELECT later - 1, oldest - 1
    FROM (SELECT rowid AS later, min(rowid) OVER (PARTITION BY {}) AS oldest FROM pairs)
    WHERE later > oldest
"""
_SEEN_IN_TRAIN = """
    SELECT total(held_out) FROM (
        SELECT sum(is_eval(rowid)) AS held_out, count(*) AS uses FROM pairs GROUP BY positive
    ) WHERE held_out < uses
"""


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


def question_hash(anchor: str) -> int:
    """It decides the anchor's side of the split, so changing it would move anchors."""
    return xxh3_64_intdigest("".join(fold(anchor).split()).encode())


class Flagger:
    """Takes the pairs in order, and the corpus. `flags` is whole once `finish` has run."""

    def __init__(self, scratch: sqlite3.Connection, eval_fraction: float, split_by: str) -> None:
        self._scratch, self._eval_fraction, self._split_by = scratch, eval_fraction, split_by
        self.flags = bytearray()

    def add_pairs(self, pairs: Sequence[Json]) -> None:
        keys = []
        for pair in pairs:
            anchor, negative = pair["anchor"], pair["negative"]
            question = question_hash(anchor) if self._eval_fraction else 0
            texts = text_key(anchor), text_key(pair["positive"]), negative and text_key(negative)
            keys.append((*texts, question >> 1))
            side = EVAL if question < self._eval_fraction * 2**64 else 0
            self.flags.append(side | HAS_NEGATIVE if negative else side)
        self._scratch.executemany("INSERT INTO pairs VALUES (?, ?, ?, ?)", keys)

    def add_corpus(self, passages: Sequence[Json]) -> None:
        keys = [(text_key(passage["text"]),) for passage in passages]
        self._scratch.executemany("INSERT INTO corpus VALUES (?)", keys)

    def finish(self, report: Callable[[float], None]) -> None:
        self._scratch.execute(_INDEX)
        flags = self.flags
        for done, finder in enumerate(_FINDERS):
            report(done / len(_FINDERS))
            for row_id, flag in self._scratch.execute(finder):
                flags[row_id - 1] |= flag
        if self._eval_fraction and self._split_by == SplitBy.PASSAGE:
            self._split_by_passage()

    def count_eval_seen_in_train(self) -> int:
        if not self._eval_fraction:
            return 0
        self._scratch.create_function("is_eval", 1, lambda row_id: self.flags[row_id - 1] & EVAL)
        return int(self._scratch.execute(_SEEN_IN_TRAIN).fetchone()[0])

    def _split_by_passage(self) -> None:
        """Each group goes to the side of its oldest pair, unless it would swamp `eval`."""
        flags, firsts = self.flags, self._first_of_each_group()
        sizes = array("I", [0]) * len(flags)
        for first in firsts:
            sizes[first] += 1
        largest = max(2 * self._eval_fraction * len(flags), 1)
        for row, first in enumerate(firsts):
            side = flags[first] & EVAL if sizes[first] <= largest else 0
            flags[row] = flags[row] & ~EVAL | side

    def _first_of_each_group(self) -> "array[int]":
        """For each pair, the oldest that shared anchors and positives lead to. A union-find."""
        older = array("I", range(len(self.flags)))

        def first_of(row: int) -> int:
            while older[row] != row:
                older[row] = older[older[row]]
                row = older[row]
            return row

        for column in ("question", "positive"):
            for link in self._scratch.execute(_SHARING.format(column)):
                first, second = sorted(map(first_of, link))
                older[second] = first
        for row in range(len(older)):
            older[row] = older[older[row]]
        return older


@contextmanager
def flagging(eval_fraction: float, split_by: str) -> Iterator[Flagger]:
    with scratch_database(_SCHEMA) as scratch:
        yield Flagger(scratch, eval_fraction, split_by)


def yields(flags: bytearray) -> Json:
    """For each profile and split, its rows and the pairs that it leaves out."""
    seen = Counter(flags)

    def count(needed: int, split: Split) -> int:
        return sum(seen[flag] for flag in flags_with(needed, split))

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
