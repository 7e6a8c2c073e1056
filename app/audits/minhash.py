"""Sketches of pairs, and from them the pairs that are worth comparing word by word.

A sketch is all that an audit remembers of a pair: 174 bytes, however long its texts are. Each pair
gets a fixed number of candidates, so time stays linear even if all come from one template.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from app.audits.models import short_digest
from app.audits.similarity import CASED, SEPARATORS, caseless, numbers_of

# A band has a byte of MinHash from the anchor, two from the positive and one from the negative.
# So pairs that share just a passage, or just a question, seldom share a band.
BANDS = 32
ANCHOR, POSITIVE, NEGATIVE = slice(0, 1), slice(1, 3), slice(3, 4)

SKETCH = np.dtype(
    [
        ("id", "<i8"),
        ("digest", "<u8"),  # a part of the pair's own, to notice an edit
        ("edited", "?"),
        ("with_positive", "<u8"),  # a hash of the anchor and the positive
        ("with_negative", "<u8"),  # the same hash of the anchor and the negative
        ("echoes", "?"),  # the anchor equals the positive
        ("lengths", "<u4", 3),
        ("bands", "u1", (BANDS, 4)),
    ]
)
Sketches = NDArray[np.void]
Rows = NDArray[np.intp]  # positions among an audit's sketches, which are in order of id
Links = NDArray[np.intp]  # two lines of rows: each column is two pairs to compare

_ANCHOR_SHINGLE, _PASSAGE_SHINGLE = 4, 5  # in characters, so that any script will do
_FINAL_PUNCTUATION = " .!?,;:。、؟،؛۔।॥։።"  # NFKC has made the full-width ones and "…" plain
_SHORT_CHARS = 120  # longer texts are hardly ever told apart by one letter's case
_CHARS_AT_ONCE = 1 << 17
_ODD = np.uint64(0x9E3779B97F4A7C15)
_KEPT = np.ones(0x110000, bool)
_KEPT[list(SEPARATORS)] = False


def sketch(pairs: Sequence[Sequence[Any]]) -> Sketches:
    """Each pair is its id, key, whether it was edited, and its anchor, positive and negative."""
    ids, keys, edited, *texts = zip(*pairs, strict=True)
    anchors, positives, negatives = (
        [_plain(text) if text else "" for text in role] for role in texts
    )
    found = np.zeros(len(pairs), SKETCH)
    found["id"], found["digest"] = ids, [short_digest(key) for key in keys]
    found["edited"] = edited
    found["with_positive"] = _hashes(anchors, positives)
    found["with_negative"] = _hashes(anchors, negatives)
    found["echoes"] = [one == other for one, other in zip(anchors, positives, strict=True)]
    found["lengths"].T[:] = [[len(text or "") for text in role] for role in texts]
    bands = found["bands"]
    bands[:, :, ANCHOR] = _minhash(anchors, _ANCHOR_SHINGLE, 1) ^ _numbers(anchors)
    bands[:, :, POSITIVE] = _minhash(positives, _PASSAGE_SHINGLE, 2)
    with_one = [row for row, negative in enumerate(negatives) if negative]
    bands[with_one, :, NEGATIVE] = _minhash([negatives[r] for r in with_one], _PASSAGE_SHINGLE, 1)
    return found


def _plain(text: str) -> str:
    """As the exact checks compare it."""
    spaced = caseless(text)
    if "  " in spaced or not spaced.isprintable():  # most texts need not be split, which is slow
        spaced = " ".join(spaced.split())
    bare = spaced.rstrip(_FINAL_PUNCTUATION).lstrip(" ¿¡") or spaced
    return "".join([bare, *CASED.findall(text)]) if len(bare) <= _SHORT_CHARS else bare


def _hashes(anchors: list[str], passages: list[str]) -> list[int]:
    joined = zip(anchors, passages, strict=True)
    return [xxh3_64_intdigest(f"{anchor}\0{passage}".encode()) for anchor, passage in joined]


def _numbers(anchors: list[str]) -> NDArray[np.uint8]:
    """Anchors with other numbers are never duplicates. This keeps them out of the same bands."""
    hashes = b"".join(xxh3_128_digest(numbers_of(anchor).encode()) * 2 for anchor in anchors)
    return np.frombuffer(hashes, np.uint8).reshape(-1, BANDS, 1)


def _minhash(texts: list[str], width: int, per_band: int) -> NDArray[np.uint8]:
    rows: list[list[int]] = []
    for some in _in_batches(texts):
        shingles, starts = _shingles(some, width)
        matrix = RMinHash.digest_matrix_from_flat_token_hashes(
            shingles, starts, BANDS * per_band, 1
        )
        rows += matrix.to_rows()
    hashes = np.fromiter(chain.from_iterable(rows), np.uint32, len(rows) * BANDS * per_band)
    return hashes.astype(np.uint8).reshape(-1, BANDS, per_band)


def _shingles(texts: list[str], width: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """A hash of each run of `width` characters, and where each text's runs start."""
    gap = "\0" * (width - 1)  # no text holds a NUL, and no run reaches across this many
    codes = np.frombuffer(gap.join(["", *texts, ""]).encode("utf-32-le"), "<u4")
    codes = codes[_KEPT.take(codes)]
    count = len(codes) - len(gap)
    shingles = np.zeros(count, np.uint64)
    for offset in range(width):
        shingles += codes[offset : offset + count]
        shingles *= _ODD
    return shingles, np.flatnonzero(codes == 0)[:: len(gap)].astype(np.uint64)


def _in_batches(texts: list[str]) -> Iterator[list[str]]:
    start = chars = 0
    for end, text in enumerate(texts, 1):
        chars += len(text)
        if chars >= _CHARS_AT_ONCE or end == len(texts):
            yield texts[start:end]
            start, chars = end, 0


PARTNERS = 2  # older ones, and as many newer ones

# How many MinHash bytes must agree. Near duplicates are well above this, and strangers near zero.
_LEAST_AGREEMENT = ((ANCHOR, 9), (POSITIVE, 14), (NEGATIVE, 6))
_ROWS_AT_ONCE = 1 << 16
_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1


def candidates(sketches: Sketches, report: Callable[[int], None]) -> Links:
    """In order of the older pair, which comes first. `report` is told each band."""
    bands = sketches["bands"]
    # An entry is the agreement above the partner's row, so a greater one is a better one.
    best_newer, best_older = np.zeros((2, len(sketches), PARTNERS), np.int64)
    for band, keys in enumerate(_sort_keys(bands)):
        report(band)
        neighbours = _neighbours(keys)
        for start in range(0, neighbours.shape[1], _ROWS_AT_ONCE):
            one, other = neighbours[:, start : start + _ROWS_AT_ONCE]
            score = _agreement(bands[one], bands[other]) << _ROW_BITS
            for rows, partners in ((one, other), (other, one)):
                for best, side in ((best_newer, partners > rows), (best_older, partners < rows)):
                    chosen = side & (score > 0)
                    _offer(best, rows[chosen], (score | partners)[chosen])
    links = np.union1d(_links(best_newer), _links(best_older))
    return np.stack([links >> _ROW_BITS, links & _ROW_MASK])


def _sort_keys(bands: NDArray[np.uint8]) -> Iterator[NDArray[np.uint64]]:
    """The upper half of a key is a bucket. The lower half puts the most alike side by side."""
    for band in range(BANDS):
        two = np.ascontiguousarray(bands[:, [band, (band + 1) % BANDS]])
        keys = two.reshape(-1).view(">u8").astype(np.uint64)
        yield keys
    # A template fills the bands' buckets with look-alikes. These hold one question each.
    questions = np.zeros(len(bands), np.uint64)
    for band in range(BANDS):
        questions = (questions + bands[:, band, ANCHOR.start]) * _ODD
    yield questions & ~np.uint64(_ROW_MASK) | keys >> np.uint64(32)


def _neighbours(keys: NDArray[np.uint64]) -> Links:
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
