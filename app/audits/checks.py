"""The second phase: from the sketches to the pairs that each check finds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from app.audits.candidates import candidates
from app.audits.likeness import Text, Texts, near_duplicates
from app.audits.phases import progress
from app.audits.schemas import Finding
from app.audits.sketches import BANDS, Rows, Sketches
from app.datasets.models import Pair
from app.db.dialect import among
from app.jobs.run import JobRun

LINKS_AT_ONCE = 250
CHARS_AT_ONCE = 1_000_000  # split into words, a character can take 80 bytes


class Found(NamedTuple):
    rows: Rows  # in order
    related: Rows | None  # for each, the row that shows why


class Groups:
    """Rows joined by links, each group known by its newest."""

    def __init__(self, count: int) -> None:
        self._newer = np.arange(count)

    def join(self, one: int, other: int) -> None:
        older, newer = sorted((self.newest(one), self.newest(other)))
        self._newer[older] = newer

    def newest(self, row: int) -> int:
        newer = self._newer
        while (step := newer.item(row)) != row:
            newer[row] = newer.item(step)
            row = step
        return row

    def all_but_newest(self) -> Found:
        newest = self._newer
        while not np.array_equal(further := newest[newest], newest):
            newest = further
        rows = np.flatnonzero(newest != np.arange(len(newest)))
        return Found(rows, newest[rows])


def run_checks(run: JobRun, sketches: Sketches) -> dict[Finding, Found]:
    return {
        Finding.NEAR_DUPLICATE: _near_duplicates(run, sketches),
        Finding.FALSE_NEGATIVE: _false_negatives(sketches),
        Finding.ANCHOR_EQUALS_POSITIVE: Found(np.flatnonzero(sketches["echoes"]), None),
    }


def _false_negatives(sketches: Sketches) -> Found:
    matches, first_rows = np.unique(sketches["with_positive"], return_index=True)
    mismatches, has_negative = sketches["with_negative"], sketches["lengths"][:, 2] > 0
    places = np.searchsorted(matches, mismatches).clip(max=len(matches) - 1)
    rows = np.flatnonzero(has_negative & (matches[places] == mismatches))
    return Found(rows, first_rows[places[rows]])


def _near_duplicates(run: JobRun, sketches: Sketches) -> Found:
    older, newer = candidates(sketches, lambda n: run.report(*progress("matching", n, BANDS)))
    groups, total = Groups(len(sketches)), len(older)
    chars = sketches["lengths"].sum(axis=1)
    for start, end in stretches(chars[older] + chars[newer]):
        ones, others = older[start:end].tolist(), newer[start:end].tolist()
        texts = _texts(run, sketches, ones + others)
        for one, other in zip(ones, others, strict=True):
            open_question = groups.newest(one) != groups.newest(other)
            still_there = one in texts and other in texts
            if open_question and still_there and near_duplicates(texts[one], texts[other]):
                groups.join(one, other)
            run.report(*progress("comparing", start, total))
    return groups.all_but_newest()


def stretches(chars: NDArray[np.uint64]) -> Iterator[tuple[int, int]]:
    """Given the size of each link's texts, the start and end of each run to read together."""
    start = 0
    while start < len(chars):
        fitting = np.count_nonzero(chars[start : start + LINKS_AT_ONCE].cumsum() <= CHARS_AT_ONCE)
        end = start + max(int(fitting), 1)
        yield start, end
        start = end


def _texts(run: JobRun, sketches: Sketches, rows: Sequence[int]) -> dict[int, Texts]:
    row_of = dict(zip(sketches["id"][rows].tolist(), rows, strict=True))
    fields = select(Pair.id, Pair.anchor, Pair.positive, Pair.negative)
    with run.runtime.db.read() as session:
        wanted = Pair.dataset_id == run.dataset_id, among(session, Pair.id, list(row_of))
        pairs = session.connection().execute(fields.where(*wanted)).all()
    return {
        row_of[pair_id]: (Text(anchor), Text(positive), Text(negative) if negative else None)
        for pair_id, anchor, positive, negative in pairs
    }
