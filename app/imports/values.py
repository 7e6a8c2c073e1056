"""What a cell stands for: a text, a list of texts, a label or tag names."""

import reprlib
from functools import lru_cache
from typing import Any

from app.datasets.names import clean_name, fold
from app.datasets.tags import MAX_TAGS_ON_PAIR, TagLimitReached
from app.imports.columns import plain
from app.imports.errors import InvalidLabel, InvalidTag, NotRelevant, NotText

YES = frozenset({"1", "true", "yes", "sim"})
NO = frozenset({"0", "false", "no", "nao"})

# A float keeps 15 digits exactly, and a spreadsheet has already rounded a longer number.
_EXACT_BELOW = 1e15
# Past these, the parser of JSON Lines gives a float. Every format keeps to them, to read alike.
_LEAST, _GREATEST = -(2**63), 2**64 - 1

_brief = reprlib.Repr()
_brief.maxlevel, _brief.maxlist, _brief.maxdict = 2, 3, 6
_brief.maxstring = _brief.maxother = 80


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
    raise NotText(f"The {role} is {_brief.repr(value)}, which is not text. Save it as text.")


def passages(value: Any) -> list[Any]:
    """A cell's texts, without the missing ones. An object in a list stands for its `text`."""
    if type(value) is str:
        return [value] if value and not value.isspace() else []
    if type(value) is not list:
        return [] if value is None else [value]
    items = (item.get("text", item) if type(item) is dict else item for item in value)
    return [item for item in items if (item.strip() if type(item) is str else item is not None)]


def display(value: Any) -> str:
    """Any cell, for people to look at."""
    if isinstance(value, list | dict):
        return _brief.repr(value)
    try:
        return as_text(value, "cell")
    except NotText:
        return str(value)


def require_relevant(label: Any) -> None:
    word = _label_word(display(label)[:40])
    if word in NO:
        raise NotRelevant(f"The label is {word!r}, so this row is not a match.")
    if word not in YES:
        raise InvalidLabel(
            f"The label is {word!r}. Use 1, true, yes or sim to keep a row, "
            "and 0, false, no or não to leave it out."
        )


_label_word = lru_cache(maxsize=64)(plain)


def tag_names(value: Any, common: tuple[str, ...]) -> tuple[str, ...]:
    """The tags for every row, and then the names in a list or between the commas of a text."""
    items = value if type(value) is list else as_text(value, "tag").split(",")
    texts = (as_text(item, "tag").strip() for item in items)
    return _distinct_names((*common, *filter(None, texts)))


def _distinct_names(texts: tuple[str, ...]) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for text in texts:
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
