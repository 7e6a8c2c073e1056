"""A row that a job left out, and why."""

from typing import NamedTuple, Self

from app.core.errors import FeedlineError

EXCERPT_CHARS = 200
MESSAGE_CHARS = 1000


class Reject(NamedTuple):
    line: int
    error: str
    message: str
    excerpt: str

    @classmethod
    def of(cls, line: int, error: FeedlineError, record: str) -> Self:
        message = _storable(error.message, MESSAGE_CHARS)
        return cls(line, error.code, message, _storable(record, EXCERPT_CHARS))


def _storable(text: str, max_chars: int) -> str:
    """What made a row bad, such as a NUL or a lone surrogate, must not make its reject bad too."""
    cut = text if len(text) <= max_chars else text[: max_chars - 1] + "…"
    return cut.replace("\0", "\\0").encode(errors="backslashreplace").decode()
