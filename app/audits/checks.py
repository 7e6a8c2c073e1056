"""From an audit's sketches to the pairs that each check finds. It touches no database."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.audits.minhash import Links, Rows, Sketches
from app.audits.schemas import LengthBucket

ROUNDS = 8  # each keeps one more pair of a chain, and what is left then stays unflagged
FIRST_BUCKET_CHARS = 16

Compare = Callable[[Links], NDArray[np.bool_]]


class FoundRows(NamedTuple):
    rows: Rows
    related: Rows | None  # for each, the row that it was compared with


def anchors_equal_to_positives(sketches: Sketches) -> FoundRows:
    return FoundRows(np.flatnonzero(sketches["echoes"]), None)


def false_negatives(sketches: Sketches) -> FoundRows:
    """A pair whose negative is its own positive is related to itself."""
    matches, mismatches = sketches["with_positive"], sketches["with_negative"]
    distinct, first_rows = np.unique(matches, return_index=True)
    places = np.searchsorted(distinct, mismatches).clip(max=len(distinct) - 1)
    rows = np.flatnonzero((sketches["lengths"][:, 2] > 0) & (distinct[places] == mismatches))
    is_own = matches[rows] == mismatches[rows]
    return FoundRows(rows, np.where(is_own, rows, first_rows[places[rows]]))


def near_duplicates(candidates: Links, compare: Compare, rank: Callable[[Rows], Rows]) -> FoundRows:
    """Each row that is found was compared with the one that is kept, so there are no chains.

    `rank` sorts rows so that the best to keep comes last.
    """
    near = candidates[:, compare(candidates)]
    rows = np.unique(near)
    ranked = rank(rows)
    # From here on a pair is known by its rank.
    links = np.sort(np.argsort(ranked)[np.searchsorted(rows, near)], axis=0)
    kept_for = np.full(len(rows), -1)
    for _ in range(ROUNDS):
        best = _best_of_each_group(len(rows), links)
        members = np.flatnonzero(best != np.arange(len(rows)))
        is_near = np.isin(members * len(rows) + best[members], links[0] * len(rows) + links[1])
        unsure = members[~is_near]
        is_near[~is_near] = compare(ranked[np.stack([unsure, best[unsure]])])
        kept_for[members[is_near]] = best[members[is_near]]
        is_settled = kept_for >= 0
        is_settled[best[members]] = True
        links = links[:, ~is_settled[links].any(axis=0)]
    flagged = np.flatnonzero(kept_for >= 0)
    return FoundRows(ranked[flagged], ranked[kept_for[flagged]])


def _best_of_each_group(count: int, links: Links) -> Rows:
    """For each number below `count`, the greatest that links lead to."""
    best = np.arange(count)
    while (ends := best[links]).size and (ends[0] != ends[1]).any():
        np.maximum.at(best, ends.min(axis=0), ends.max(axis=0))
        while not np.array_equal(further := best[best], best):
            best = further
    return best


def length_histogram(sketches: Sketches) -> list[LengthBucket]:
    lengths, buckets = sketches["lengths"], []
    low, high = 1, FIRST_BUCKET_CHARS
    while low <= lengths.max(initial=0):
        anchor, positive, negative = ((low <= lengths) & (lengths <= high)).sum(axis=0).tolist()
        buckets.append(
            LengthBucket(min=low, max=high, anchor=anchor, positive=positive, negative=negative)
        )
        low, high = high + 1, high * 2
    return buckets
