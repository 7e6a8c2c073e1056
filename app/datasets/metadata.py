"""A pair's metadata: what it may hold, how it is stored, and how two sets of it combine."""

import json
from collections.abc import Mapping
from contextlib import suppress
from math import isfinite
from typing import Any

import orjson

from app.core.errors import InvalidRequest

MAX_KEYS = 32
MAX_BYTES = 8192  # as compact JSON

Metadata = dict[str, str | bool | int | float]
# JSON with sorted keys, so that equal metadata is equal bytes; None for no keys. Each entry has a
# line of its own, which lets a filter find one as a plain part of the text.
Packed = bytes | None

_LAYOUT = orjson.OPT_SORT_KEYS | orjson.OPT_INDENT_2


class InvalidMetadata(InvalidRequest):
    """Metadata is up to 32 keys with text, number or boolean values, and 8 KiB in all."""

    code = "invalid_metadata"


def pack_metadata(metadata: Mapping[str, Any]) -> Packed:
    """Checks metadata and returns it as it is stored. Raises `InvalidMetadata`."""
    if not metadata:
        return None
    if len(metadata) > MAX_KEYS:
        raise InvalidMetadata(
            f"The metadata has {len(metadata):,} keys and the limit is {MAX_KEYS}. Use fewer."
        )
    for key, value in metadata.items():
        if not key:
            raise InvalidMetadata("A metadata key is empty. Give it a name.")
        if not (isinstance(value, (str, int)) or (isinstance(value, float) and isfinite(value))):
            raise InvalidMetadata(
                f"The metadata {key[:100]!r} is not a text, a number or a boolean. "
                "Give it as a text, or leave it out."
            )
    try:
        packed = orjson.dumps(metadata, option=_LAYOUT)
    except orjson.JSONEncodeError:
        raise InvalidMetadata(
            "The metadata holds an integer past 64 bits, or half of a surrogate pair. "
            "Give such a number as a text, and remove such a character."
        ) from None
    # The layout adds a line end and three spaces for each key, and one last line end.
    if (size := len(packed) - 4 * len(metadata) - 1) > MAX_BYTES:
        raise InvalidMetadata(
            f"The metadata takes {size:,} bytes and the limit is {MAX_BYTES:,}. Shorten it."
        )
    return packed


def unpack_metadata(packed: Packed | str) -> Metadata:
    return orjson.loads(packed) if packed else {}


def spellings(key: str, value: str | bool | float) -> list[str]:
    """Packed metadata has one of these in it if it gives the key this value, as a query spells it.

    So `4` finds the number and the text alike.
    """
    # Not orjson, which refuses an integer past 64 bits. Such an id is stored as a text.
    text = value if isinstance(value, str) else json.dumps(value)
    values: list[Any] = [text]
    with suppress(orjson.JSONDecodeError):
        if isinstance(parsed := orjson.loads(text), int | float):
            values.append(parsed)
        if type(parsed) in (int, float) and abs(parsed) < 2**53 and parsed == int(parsed):
            values += [int(parsed), float(parsed)]
    entries = {(pack_metadata({key: one}) or b"")[1:-2].decode() for one in values}
    return [entry + end for entry in sorted(entries) for end in ",\n"]


def overwrite(stored: Packed, given: Packed) -> Packed:
    """The keys of both, with the given values. Raises `InvalidMetadata` if they do not fit."""
    return pack_metadata(unpack_metadata(stored) | unpack_metadata(given))


def add_what_fits(stored: Packed, given: Mapping[str, Any]) -> Packed:
    """Adds each missing key whose value is allowed, while there is room."""
    kept = unpack_metadata(stored)
    for key, value in given.items():
        if key not in kept and len(kept) < MAX_KEYS:
            with suppress(InvalidMetadata):
                stored = pack_metadata(kept | {key: value})
                kept[key] = value
    return stored
