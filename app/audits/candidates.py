"""Which pairs are worth comparing word by word.

Each is compared with a fixed number of others at most, so time stays linear even where a whole
dataset comes from one template.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from app.audits.sketches import ANCHOR, BANDS, NEGATIVE, POSITIVE, Rows, Sketches

PARTNERS = 2  # older ones, and as many newer ones

# How many MinHash bytes must agree. Near duplicates are well above this, and strangers near zero.
_LEAST_AGREEMENT = ((ANCHOR, 9), (POSITIVE, 14), (NEGATIVE, 6))
_ROWS_AT_ONCE = 1 << 16
_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1


def candidates(sketches: Sketches, report: Callable[[int], None]) -> tuple[Rows, Rows]:
    """Older rows, in order, and a newer row to compare each with. `report` is told each band."""
    bands = sketches["bands"]
    # An entry is the agreement above the partner's row, so a greater one is a better one.
    best_newer, best_older = np.zeros((2, len(sketches), PARTNERS), np.int64)
    for band in range(BANDS):
        report(band)
        neighbours = _neighbours(bands, band)
        for start in range(0, neighbours.shape[1], _ROWS_AT_ONCE):
            one, other = neighbours[:, start : start + _ROWS_AT_ONCE]
            score = _agreement(bands[one], bands[other]) << _ROW_BITS
            for rows, partners in ((one, other), (other, one)):
                for best, side in ((best_newer, partners > rows), (best_older, partners < rows)):
                    chosen = side & (score > 0)
                    _offer(best, rows[chosen], (score | partners)[chosen])
    links = np.union1d(_links(best_newer), _links(best_older))
    return links >> _ROW_BITS, links & _ROW_MASK


def _neighbours(bands: NDArray[np.uint8], band: int) -> Rows:
    """Rows that have this band in common. The next band puts the most alike side by side."""
    two = np.ascontiguousarray(bands[:, [band, (band + 1) % BANDS]])
    keys = two.reshape(-1).view(">u8").astype(np.uint64)
    order = np.argsort(keys, kind="stable")
    leading = keys[order] >> np.uint64(32)
    alike = np.flatnonzero(leading[1:] == leading[:-1])
    return np.stack([order[alike], order[alike + 1]])


def _agreement(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> NDArray[np.int64]:
    """How many bytes agree, or 0 if too few do in any one of the texts."""
    equal = (one == other).view("<u4").sum(axis=1, dtype="<u4")  # four sums, each in its own byte
    by_role = equal.view(np.uint8)
    score: NDArray[np.int64] = by_role.sum(axis=1, dtype=np.int64)
    for role, least in _LEAST_AGREEMENT:
        score[by_role[:, role].sum(axis=1) < least] = 0
    return score


def _offer(best: NDArray[np.int64], rows: Rows, entries: NDArray[np.int64]) -> None:
    """Each entry takes the place of its row's worst, if it is better. No row may come twice."""
    held = best[rows]
    better = (entries > held.min(axis=1)) & (held != entries[:, None]).all(axis=1)
    best[rows[better], held.argmin(axis=1)[better]] = entries[better]


def _links(best: NDArray[np.int64]) -> NDArray[np.int64]:
    rows, places = np.nonzero(best)
    partners = best[rows, places] & _ROW_MASK
    links: NDArray[np.int64] = np.minimum(rows, partners) << _ROW_BITS | np.maximum(rows, partners)
    return links
