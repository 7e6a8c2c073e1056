"""The one shape in which Feedline refuses or fails: over HTTP, on a job and in a reject."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any, ClassVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

MAX_DETAILS = 20
MAX_FAULTS_READ = 2000  # pydantic gives all of them or none, at about 1 KB each

_PATTERN_RULES: dict[str, str] = {}


def pattern(regex: str, rule: str) -> str:
    """A field's pattern, whose refusal gives the rule in words instead."""
    _PATTERN_RULES[regex] = rule
    return regex


def in_words(problem: ErrorDetails, model: type[BaseModel] | None = None) -> str:
    """What pydantic found, for a user. `model` gives the names that are known."""
    if problem["type"] != "extra_forbidden":
        told = problem["msg"].removeprefix("Value error, ")
        return _PATTERN_RULES.get(problem.get("ctx", {}).get("pattern", ""), told)
    if not model or not model.model_fields or len(problem["loc"]) > 1:
        return "This name is unknown. Check its spelling, or leave it out"
    known = [field.alias or name for name, field in model.model_fields.items()]
    close = get_close_matches(str(problem["loc"][0])[:100], known, cutoff=0.75)
    return f"This name is unknown. Use {' or '.join(close) or 'one of: ' + ', '.join(known)}"


@dataclass(frozen=True)
class Fix:
    """Options that would settle a refusal. The command, client and console each spell them."""

    reason: str  # starts a sentence that ends in the options: "To keep only the matches"
    options: dict[str, str | int | bool | list[str]]  # as the query string names them
    placeholders: Sequence[str] = ()  # values in capitals, such as COLUMN, for the user to replace

    def sentence(self) -> str:
        given = (
            f"{name}={str(one).lower() if isinstance(one, bool) else one}"
            for name, value in self.options.items()
            for one in (value if isinstance(value, list) else [value])
        )
        return f"{self.reason}, give {'&'.join(given)}."


class FeedlineError(Exception):
    """A refusal whose message names the cause and the fix.

    A subclass sets `code`, and its docstring describes it in the OpenAPI document.
    """

    status: ClassVar[int]
    code: ClassVar[str]
    headers: ClassVar[dict[str, str]] = {}

    def __init__(
        self, cause: str, details: Sequence[dict[str, Any]] = (), *, fixes: Sequence[Fix] = ()
    ) -> None:
        """`fixes` are alternatives. Without any, `cause` also says in words what to do."""
        self.cause, self.details, self.fixes = cause, list(details), list(fixes)
        self.message = " ".join([cause, *(fix.sentence() for fix in fixes)])
        super().__init__(self.message)

    def body(self) -> dict[str, Any]:
        body = {"error": self.code, "message": self.message, "details": self.details}
        if self.fixes:
            return body | {"cause": self.cause, "fixes": [asdict(fix) for fix in self.fixes]}
        return body


class InvalidRequest(FeedlineError):
    """The request has a bad shape or an unknown field."""

    status = 400
    code = "invalid_request"

    @classmethod
    def from_validation(
        cls, error: ValidationError, model: type[BaseModel] | None = None
    ) -> "InvalidRequest":
        if error.error_count() > MAX_FAULTS_READ:
            return cls(
                f"{error.error_count():,} fields are unknown, missing or wrong, which is too many "
                "to list. Send a small part of this to see which."
            )
        problems = error.errors(include_url=False, include_input=False)
        # A misspelt name comes first, since it is often why another is missing.
        problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")
        details = [
            {"field": ".".join(map(str, problem["loc"]))[:200], "message": in_words(problem, model)}
            for problem in problems[:MAX_DETAILS]
        ]
        told = (": ".join(filter(None, detail.values())) for detail in details[:3])
        return cls("; ".join(told) + ".", details)


class Unauthorized(FeedlineError):
    """The API key is missing, wrong or revoked."""

    status = 401
    code = "unauthorized"
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class Forbidden(FeedlineError):
    """The key's scope does not allow this."""

    status = 403
    code = "forbidden"


class NotFound(FeedlineError):
    """Nothing has that id here."""

    status = 404
    code = "not_found"


class Conflict(FeedlineError):
    """The request is sound, but what is stored does not allow it."""

    status = 409
    code = "conflict"


class TooLarge(FeedlineError):
    """The body is past a size limit."""

    status = 413
    code = "too_large"


class Busy(FeedlineError):
    """Too much is under way; try again after `Retry-After` seconds."""

    status = 429
    code = "busy"
    headers: ClassVar = {"Retry-After": "5"}


class Unavailable(FeedlineError):
    """The database or the file storage is away; try again after `Retry-After` seconds."""

    status = 503
    code = "unavailable"
    headers: ClassVar = {"Retry-After": "2"}
