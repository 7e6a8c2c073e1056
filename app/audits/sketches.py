"""All that an audit remembers of a pair, in 173 bytes however long its texts are."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rensa import RMinHash
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from app.audits.words import SEPARATORS, caseless, numbers_of

# A band has a byte of MinHash from the anchor, two from the positive and one from the negative.
# So pairs that share just a passage, or just a question, seldom share a band.
BANDS = 32
ANCHOR, POSITIVE, NEGATIVE = slice(0, 1), slice(1, 3), slice(3, 4)

SKETCH = np.dtype(
    [
        ("id", "<i8"),
        ("digest", "<u8"),  # a part of the pair's own, to notice an edit
        ("with_positive", "<u8"),  # a hash of the anchor and the positive
        ("with_negative", "<u8"),  # the same hash of the anchor and the negative
        ("echoes", "?"),  # the anchor equals the positive
        ("lengths", "<u4", 3),
        ("bands", "u1", (BANDS, 4)),
    ]
)
Sketches = NDArray[np.void]
Rows = NDArray[np.intp]  # positions among an audit's sketches, which are in order of id

_ANCHOR_SHINGLE, _PASSAGE_SHINGLE = 4, 5  # in characters, so that any script will do
_CHARS_AT_ONCE = 1 << 17
_ODD = np.uint64(0x9E3779B97F4A7C15)
_KEPT = np.ones(0x110000, bool)
_KEPT[list(SEPARATORS)] = False


def short_digest(pair_key: bytes) -> int:
    return int.from_bytes(pair_key[-8:])


def sketch(pairs: Sequence[Sequence[Any]]) -> Sketches:
    """Each pair is its id, digest, anchor, positive and negative."""
    ids, keys, *texts = zip(*pairs, strict=True)
    anchors, positives, negatives = ([_plain(text or "") for text in role] for role in texts)
    found = np.zeros(len(pairs), SKETCH)
    found["id"], found["digest"] = ids, [short_digest(key) for key in keys]
    found["with_positive"] = _hashes(anchors, positives)
    found["with_negative"] = _hashes(anchors, negatives)
    found["echoes"] = [one == other for one, other in zip(anchors, positives, strict=True)]
    found["lengths"].T[:] = [[len(text or "") for text in role] for role in texts]
    bands = found["bands"]
    bands[:, :, ANCHOR] = _minhash(anchors, _ANCHOR_SHINGLE, 1) ^ _numbers(anchors)
    bands[:, :, POSITIVE] = _minhash(positives, _PASSAGE_SHINGLE, 2)
    bands[:, :, NEGATIVE] = _minhash(negatives, _PASSAGE_SHINGLE, 1)
    return found


def _plain(text: str) -> str:
    return " ".join(caseless(text).split())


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
    return np.array(rows, np.uint32).astype(np.uint8).reshape(-1, BANDS, per_band)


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
