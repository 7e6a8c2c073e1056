"""What a cell stands for: a text, a list of texts, a word, tag names or metadata."""

import ast
import datetime
import math
import re
import reprlib
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

import orjson

from app.core.errors import InvalidRequest
from app.datasets.metadata import Packed, pack_metadata
from app.datasets.names import clean_name, fold
from app.datasets.tags import MAX_TAGS_ON_PAIR, TagLimitReached
from app.formats.json import nests_deeper
from app.imports.errors import InvalidTag, NotText
from app.imports.names import METADATA, TEXT_KEYS, plain

# A float keeps 15 digits exactly, and a spreadsheet has already rounded a longer number.
_EXACT_BELOW = 1e15
# Past these, the parser of JSON Lines gives a float. Every format keeps to them, to read alike.
_LEAST, _GREATEST = -(2**63), 2**64 - 1

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[-+]?[0-9]{1,2})?%?")
_BLANKS = frozenset({"na", "n/a", "nan", "null", "none", "_"})
_QUOTED = r"""(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")"""
_QUOTED_TEXT = re.compile(_QUOTED, re.DOTALL)
# As Python prints a list, or NumPy an array, which has no commas.
_PRINTED_LIST = re.compile(rf"\[\s*+(?:{_QUOTED}\s*+,?\s*+)*+\]", re.DOTALL)
# As PostgreSQL prints an array, or Python a set. One with no quotes may be a template's `{name}`.
_BARE = r"""[^\s{}'",:]++"""
_IN_BRACES = re.compile(rf"{_QUOTED}|{_BARE}", re.DOTALL)
_PRINTED_SET = re.compile(
    rf"\{{(?=.*['\"])(?:(?:{_QUOTED}|{_BARE})(?:, ?|(?=\}})))++\}}", re.DOTALL
)
_PRINTED_OBJECT = re.compile(r"""\{['"](text|answer_start)['"]:""")  # as SQuAD's answers are
_LONGEST_LITERAL = 1 << 18  # Python's parser takes some hundred times the size in memory

_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxlist, _brief.maxdict = 2, 3, 6
_brief.maxstring = _brief.maxother = 80


@dataclass(frozen=True, eq=False)
class Unreadable:
    """A cell that rejects its row if it is used as a text, and is otherwise `value`."""

    value: Any
    error: type[InvalidRequest]
    why: str  # follows "The positive"


def as_text(value: Any, role: str) -> str:
    """A text as it is, a whole number as its digits, and null as the empty text."""
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    if value is None:
        return ""
    if kind is int and _LEAST <= value <= _GREATEST:
        return str(value)
    if kind is float and value.is_integer() and abs(value) < _EXACT_BELOW:
        return str(int(value))
    if kind is Unreadable:
        raise value.error(f"The {role} {value.why}")
    raise NotText(f"The {role} is {_brief.repr(value)}, which is not text. Save it as text.")


def items(value: Any) -> list[Any]:
    """A cell as a list, in which an object stands for its text."""
    if type(value) is dict:
        value = _text_in(value)
    if type(value) is not list:
        return [value]
    return [_text_in(item) if type(item) is dict else item for item in value]


def _text_in(fields: dict[str, Any]) -> Any:
    for key in TEXT_KEYS:
        if key in fields:
            return fields[key]
    return fields


def passages(value: Any) -> list[Any]:
    """A cell's items, without the missing ones."""
    if type(value) is str:
        return [value] if value and not value.isspace() else []
    if value is None:
        return []
    return [one for one in items(value) if (one.strip() if type(one) is str else one is not None)]


def spelled_list(cell: str) -> list[Any] | None:
    """The list that a text spells in JSON, or as Python or NumPy print one."""
    cell = cell.strip()
    if _PRINTED_OBJECT.match(cell) and (found := spelled_list(f"[{cell}]")):
        return items(found[0])
    if _PRINTED_SET.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            found = [one for one in _IN_BRACES.findall(cell) if one != "NULL"]
            return [_unquoted(one) if one[0] in "'\"" else one for one in found]
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    if nests_deeper(document := cell.encode(errors="replace"), 8):
        return None
    with suppress(orjson.JSONDecodeError):
        return list(orjson.loads(document))
    with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        if _PRINTED_LIST.fullmatch(cell):
            return [_unquoted(text) for text in _QUOTED_TEXT.findall(cell)]
        if re.fullmatch(r"\[[0-9. \n]*\]", cell):
            return cell[1:-1].split()
        if len(cell) <= _LONGEST_LITERAL and isinstance(literal := _literal(cell), list):
            return literal
    return None


def _unquoted(text: str) -> Any:
    return _literal(text.replace("\n", "\\n")) if "\\" in text else text[1:-1]


def _literal(source: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of unknown escapes, which stay as they are
        return ast.literal_eval(source)


def display(value: Any) -> str:
    """Any cell, for people to look at."""
    if isinstance(value, Unreadable):
        return display(value.value)
    if isinstance(value, list | dict):
        return _brief.repr(value)
    try:
        return as_text(value, "cell")
    except NotText:
        return str(value)


def word_of(value: Any) -> str:
    """A cell as it is compared: plain, with `1.0` as `1`, and `N/A` as nothing."""
    return _word(display(value)[:200])


@lru_cache(maxsize=1024)
def _word(text: str) -> str:
    word = plain(text)
    if _NUMBER.fullmatch(word):
        return re.sub(r"(?<=[0-9])[.,]0{1,2}$|(?<=[0-9])\.0*$", "", word)
    word = word.replace("-", "_")
    return "" if word in _BLANKS else word


def number_in(word: str) -> float | None:
    if not _NUMBER.fullmatch(word):
        return None
    return float(word.rstrip("%").replace(",", ".")) / (100 if word.endswith("%") else 1)


def metadata_of(cells: Iterable[tuple[str, Any]]) -> Packed:
    """From columns' names and values. An object gives its own keys, and an empty cell nothing."""
    metadata: dict[str, Any] = {}
    for name, value in cells:
        if type(value) is str and value.startswith("{") and plain(name) in METADATA:
            with suppress(orjson.JSONDecodeError):  # as a table holds an object
                value = orjson.loads(value)
        for key, one in value.items() if type(value) is dict else [(name, value)]:
            if type(one) is str:
                if one.strip() or type(value) is dict:
                    metadata[key] = one
            elif one not in (None, []) and not (type(one) is float and math.isnan(one)):
                metadata[key] = _metadata_value(key, one)
    return pack_metadata(metadata)


def _metadata_value(key: str, value: Any) -> Any:
    if isinstance(value, Unreadable):
        raise value.error(f"The metadata {_brief.repr(key)} {value.why}")
    if isinstance(value, Decimal):  # as a text, since a float would round a long id
        return format(value, "f")
    if isinstance(value, UUID):
        return str(value)
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value


def tag_names(value: Any, common: tuple[str, ...]) -> tuple[str, ...]:
    """The tags for every row, and then the names in a list or between the commas of a text."""
    given = value if type(value) is list else as_text(value, "tag").split(",")
    texts = (as_text(item, "tag").strip() for item in given)
    names: dict[str, str] = {}
    for text in (*common, *filter(None, texts)):
        names.setdefault(*_tag_name(text[:1000]))
        if len(names) > MAX_TAGS_ON_PAIR:
            raise TagLimitReached(f"A pair holds {MAX_TAGS_ON_PAIR} tags at most. Give it fewer.")
    return tuple(names.values())


@lru_cache(maxsize=1024)
def _tag_name(text: str) -> tuple[str, str]:
    """Folded, and as it is stored."""
    try:
        name = clean_name(text)
    except ValueError as error:
        raise InvalidTag(f"The tag {_brief.repr(text)} cannot be used. {error}.") from None
    return fold(name), name
