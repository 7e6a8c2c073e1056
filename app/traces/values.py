"""The one check of a typed value: an annotation, an evaluator's output, or a correction of one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, Field, StringConstraints, WithJsonSchema
from pydantic_core import PydanticCustomError

from app.core.errors import InvalidRequest
from app.core.schemas import NO_NUL

MAX_CHARS = 3000
MAX_OPTIONS = 1000

ValueType = Literal["single_select", "multi_select", "range", "boolean", "text", "correction"]
Value = bool | int | float | str | list[str]

# Any JSON gets past the schema, so that a wrong value is told what its own rule allows.
SentValue = Annotated[
    Any,
    WithJsonSchema({"type": ["string", "number", "boolean", "array"], "items": {"type": "string"}}),
]
Remark = Annotated[str, StringConstraints(max_length=MAX_CHARS, pattern=NO_NUL)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=256, pattern=NO_NUL)]


def _distinct(options: list[str]) -> list[str]:
    if len(set(options)) < len(options):
        raise PydanticCustomError("options", "Each option may be given only once")
    return options


Options = Annotated[
    list[Name], Field(min_length=1, max_length=MAX_OPTIONS), AfterValidator(_distinct)
]


class InvalidValue(InvalidRequest):
    """The value is not one that its definition or evaluator allows."""

    code = "invalid_annotation_value"


@dataclass(frozen=True)
class Rule:
    subject: str  # how a message names what the value is for
    type: ValueType
    options: Sequence[str] = ()
    min: float = -math.inf
    max: float = math.inf

    @cached_property
    def option_set(self) -> frozenset[str]:
        return frozenset(self.options)

    def check(self, value: Any) -> Value:
        """The value as it is stored and read back."""
        checked = _CHECKS[self.type](self, value)
        if checked is None:
            raise InvalidValue(f"The value for {self.subject} must be {self._allowed()}.")
        return checked

    def allows_all_of(self, other: "Rule") -> bool:
        wider = self.min <= other.min and self.max >= other.max
        return self.type == other.type and wider and self.option_set >= other.option_set

    def _allowed(self) -> str:
        options = orjson.dumps(self.options).decode()
        bounds = f" from {plain_number(self.min)} to {plain_number(self.max)}"
        return {
            "single_select": f"one of {options}",
            "multi_select": f"a non-empty array of the options {options}",
            "range": "a number" + (bounds if math.isfinite(self.min) else ""),
            "boolean": "true or false",
        }.get(self.type, f"a string of up to {MAX_CHARS:,} characters")


def plain_number(number: float) -> int | float:
    """4.0 is 4: some clients cannot send the difference."""
    return int(number) if abs(number) < 2**53 and number == int(number) else number


def _single(rule: Rule, value: Any) -> str | None:
    if type(value) is list and len(value) == 1:
        [value] = value
    return value if type(value) is str and value in rule.option_set else None


def _multiple(rule: Rule, value: Any) -> list[str] | None:
    if type(value) is not list or not value:
        return None
    if len(value) > MAX_OPTIONS:  # a queued request keeps its repeats, and workers load hundreds
        raise InvalidValue(
            f"The value for {rule.subject} has more than the limit of {MAX_OPTIONS:,} entries. "
            "Give each option once."
        )
    if all(type(option) is str and option in rule.option_set for option in value):
        return list(dict.fromkeys(value))
    return None


def _number(rule: Rule, value: Any) -> int | float | None:
    if (type(value) is int and abs(value) < 2**63) or (
        type(value) is float and math.isfinite(value)
    ):
        return plain_number(value) if rule.min <= value <= rule.max else None
    return None


def _boolean(rule: Rule, value: Any) -> bool | None:
    return value if type(value) is bool else None


def _text(rule: Rule, value: Any) -> str | None:
    return value if type(value) is str and len(value) <= MAX_CHARS else None


_CHECKS: dict[ValueType, Callable[[Rule, Any], Value | None]] = {
    "single_select": _single,
    "multi_select": _multiple,
    "range": _number,
    "boolean": _boolean,
    "text": _text,
    "correction": _text,
}
