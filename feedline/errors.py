"""What the client raises, and the fixes that an error carries."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Json = dict[str, Any]

TRY_AGAIN = (429, 502, 503, 504)


class Fix(NamedTuple):
    """Options that would mend an error. A value among `placeholders` is the user's to fill in."""

    reason: str
    options: Json
    placeholders: list[str]


Spelling = Callable[[Fix], str]


def as_arguments(fix: Fix) -> str:
    """A fix's options as keyword arguments, such as `encoding="cp1252"`."""
    return ", ".join(
        f"{name}={value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)}"
        for name, value in fix.options.items()
    )


def fixes_of(body: Mapping[str, Any]) -> list[Fix]:
    return [
        Fix(fix["reason"], fix["options"], fix.get("placeholders", []))
        for fix in body.get("fixes") or ()
    ]


def explain(body: Mapping[str, Any], spell: Spelling = as_arguments) -> str:
    """The message of an error or a reject, with its fixes spelled by `spell`."""
    if not (fixes := fixes_of(body)):
        return str(body["message"])
    return " ".join([body["cause"], *(f"{fix.reason}, give {spell(fix)}." for fix in fixes)])


class FeedlineError(Exception):
    """A refusal, a failed job, or a server that stays away.

    `status` is the HTTP status, or None if there was no such answer. `body` is the error as the
    server gave it.
    """

    def __init__(self, body: Json, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(body, status)
        self.body, self.status, self.retry_after = body, status, retry_after
        self.code: str = body["error"]
        self.message = explain(body)
        self.details: list[Json] = body.get("details", [])
        self.fixes = fixes_of(body)

    def __str__(self) -> str:
        return self.message

    @property
    def is_transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.code == "unreachable" or self.status in TRY_AGAIN


def failure(code: str, message: str, status: int | None = None) -> FeedlineError:
    """An error that the client itself finds."""
    return FeedlineError({"error": code, "message": message}, status)
