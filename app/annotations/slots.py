"""A slot holds one value: it is the span's key, a hash of the subject, and one of the reviewer.

The subject is a definition's key or an evaluation's id. Each part narrows the one before, so a
range of slots is a trace, a span, or one subject on a span.
"""

from functools import lru_cache

from app.traces.ids import TRACE_KEY_BYTES, digest

_HASH_BYTES = 8
SUBJECT_BYTES = TRACE_KEY_BYTES + 2 * _HASH_BYTES
_ANONYMOUS = digest("")


@lru_cache(maxsize=4096)
def reviewer_hash(identity_id: str | None) -> bytes | None:
    return None if identity_id is None else digest(identity_id, _HASH_BYTES)


@lru_cache(maxsize=4096)
def _subject_hash(key: str | None, parent_id: str | None) -> bytes:
    return digest(f"key {key}" if parent_id is None else f"parent {parent_id}", _HASH_BYTES)


def slot(span_key: bytes, key: str | None, parent_id: str | None, reviewer: bytes | None) -> bytes:
    return span_key + _subject_hash(key, parent_id) + (reviewer or _ANONYMOUS)


def subject_of(slot: bytes) -> bytes:
    return slot[:-_HASH_BYTES]


def span_of(slot: bytes) -> bytes:
    return slot[: -2 * _HASH_BYTES]
