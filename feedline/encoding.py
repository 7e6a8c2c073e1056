"""Python values as they are sent: in a path, in a query string and as JSON."""

import json
from collections.abc import Iterator, Mapping, Set
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote
from uuid import UUID


def segment(name: object) -> str:
    """An id or a name as one part of a path."""
    text = str(name)
    if not text:
        raise ValueError("An id or a name cannot be empty.")
    # As they stand, the parts "." and ".." would be resolved, and name another route.
    return quote(text, safe="").replace(".", "%2E")


def query(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """None is left out, a list repeats, and `metadata={"a": 1}` is `metadata.a=1`.

    A trailing underscore is dropped from an option's name, so that `from_` is `from`.
    """
    for option, value in options.items():
        name = prefix + option if prefix else option.removesuffix("_")
        if isinstance(value, Mapping):
            yield from query(value, f"{name}.")
        elif value is not None:
            for one in value if isinstance(value, list | tuple | Set) else [value]:
                yield name, _as_text(one)


def as_json(value: Any) -> bytes:
    """One line. Half of a surrogate pair becomes its JSON escape, for the server to judge."""
    return _ENCODER.encode(value).encode(errors="backslashreplace")


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(_plain(value) if isinstance(value, date) else value)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):  # as in Python, one with no time zone is local time
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, date | UUID):
        return str(value)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays
        return value.tolist()
    if hasattr(value, "model_dump"):  # pydantic's models, which most LLM SDKs return
        return value.model_dump(mode="json")
    raise TypeError(f"The type {type(value).__name__} has no form in JSON")


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
)
