"""Trace and span ids, and the keys under which they are stored.

Ids can be long, so indexes hold hashes of them. A span's key begins with its trace's key, and an
annotation's with its span's, so one index finds all that belongs to either.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints
from pydantic_core import PydanticCustomError
from sqlalchemy import ColumnElement, false, or_
from sqlalchemy.orm import QueryableAttribute

from app.core.schemas import NO_NUL

TRACE_KEY_BYTES = 12
SPAN_KEY_BYTES = TRACE_KEY_BYTES + 8
PREFIXES_AT_ONCE = 200  # SQLite limits the depth of a condition
_PAST_ANY_KEY = b"\xff" * 64


def _addressable(given: str) -> str:
    if "/" in given and (given[0] == "/" or given[-1] == "/" or "/spans/" in given):
        raise PydanticCustomError(
            "id", "No URL could address an id with '/' at either end or '/spans/' inside"
        )
    return given


def _addressable_trace(given: str) -> str:
    if "/" not in given:
        return given
    if given.endswith("/spans"):  # the URL goes on with a slash
        raise PydanticCustomError("id", "No URL could address a trace id that ends in '/spans'")
    return _addressable(given)


_Opaque = Annotated[
    str,
    StringConstraints(min_length=1, max_length=256, pattern=NO_NUL),
    Field(description="Any text that a URL can address. Compared exactly."),
]
TraceId = Annotated[_Opaque, AfterValidator(_addressable_trace)]
SpanId = Annotated[_Opaque, AfterValidator(_addressable)]


def digest(text: str, size: int = 8) -> bytes:
    return blake2b(text.encode(), digest_size=size).digest()


def trace_key(owner_id: int, trace_id: str) -> bytes:
    return digest(f"{owner_id}/{trace_id}", TRACE_KEY_BYTES)


@lru_cache(maxsize=256)
def span_key(owner_id: int, trace_id: str, span_id: str) -> bytes:
    return trace_key(owner_id, trace_id) + digest(span_id)


def starts_with(key: QueryableAttribute[bytes], prefix: bytes) -> ColumnElement[bool]:
    return key.between(prefix, prefix + _PAST_ANY_KEY)


def starts_with_any(
    key: QueryableAttribute[bytes], prefixes: Sequence[bytes]
) -> ColumnElement[bool]:
    return or_(false(), *(starts_with(key, prefix) for prefix in prefixes))
