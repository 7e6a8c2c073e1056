"""Finding the records in nested objects, by one rule.

A record is the object that holds the anchor, at any depth. It sees the fields of the objects around
it under their own names, and those of the objects inside it under dotted ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from app.core.settings import Limits
from app.formats.text import utf8_size
from app.imports.errors import LongChat, NotText, TooManyPairs
from app.imports.names import (
    METADATA,
    MISMATCH,
    NO,
    YES,
    Judging,
    heads_negatives,
    judging,
    per_name,
    plain,
    role_of,
)
from app.imports.options import ReadOptions
from app.imports.values import Unreadable, passages, word_of

Path = tuple[str, ...]  # the keys that lead to a value
Fields = dict[str, Any]

CONTAINERS = frozenset({dict, list})
_MAX_INNER_FIELDS = 200  # an object with more is a table of ids or words
_SURE_VERDICTS = (Judging.LABEL, Judging.FLAG, Judging.SCORE)
_SPEAKERS = {
    **dict.fromkeys(["user", "human"], "user_turn"),
    **dict.fromkeys(["assistant", "gpt", "bot", "model"], "assistant_turn"),
    **dict.fromkeys(["system", "developer"], ""),
}


@dataclass
class Outer:
    """An object around records."""

    parent: "Outer | None"
    path: Path
    members: Fields  # those that hold no records
    is_shared: bool  # by the items of a list
    visible: Fields | None = None
    size: int = 0  # of the texts that it gives to each record
    given: int = 0


Found = tuple[Any, Path, Outer | None]  # a record's value, and where it is


def is_flat(value: Any) -> bool:
    """Whether it is an object with no other inside, and so its own record as it stands."""
    if type(value) is not dict:
        return False
    for member in value.values():
        kind = type(member)
        if kind is dict or (kind is list and not CONTAINERS.isdisjoint(map(type, member))):
            return False
    return True


class Nesting:
    def __init__(self, options: ReadOptions, limits: Limits) -> None:
        self._options, self._max_bytes = options, limits.max_record_bytes
        self._named = {name: _parts(name) for _, name in options.named_columns()}
        self._named_keys = {key for parts in self._named.values() for key in parts}
        self._anchors = [_parts(name) for name in options.anchor]
        self._positive = _parts(options.positive or "")
        self._ignored = {plain(name) for name in options.ignore}
        self._branches: set[str] = set()  # the keys under which records have been found

    def is_wanted(self, name: str) -> bool:
        """Whether the mapping could take a column of this name, or one inside it."""
        return bool(role_of(name)) or _parts(name)[-1] in self._named_keys

    def bears_on_records(self, key: str, value: Any) -> bool:
        """Whether the records beside this field would be misread without it."""
        if _parts(key)[-1] in self._ignored or role_of(key) == "anchor":
            return False
        kind, word = judging(key), word_of(value)
        denial = YES if kind is Judging.INVERTED else NO if kind in _SURE_VERDICTS else MISMATCH
        return self.is_wanted(key) or (kind is not Judging.NEVER and word in denial)

    def is_whole(self, value: Any) -> bool:
        """Whether it is an object with a positive of its own."""
        return type(value) is dict and self._has_positive(value)

    def lacking_anchors(self, members: Fields, whole_records: int) -> list[str]:
        """Where an object keeps its records under ids, the ids of those that have no anchor."""
        keys = members if whole_records > 1 else ()
        return [
            key
            for key in keys
            if self.is_whole(members[key]) and self.may_hold_records(key, has_anchor=True)
        ]

    def find(self, value: Any, path: Path, outer: Outer | None) -> list[Found]:
        """The records in a value, if it has any."""
        if type(value) is dict:
            return self._in_object(value, path, outer)
        if type(value) is not list or CONTAINERS.isdisjoint(map(type, value)):
            return []
        each = [self.find(item, path, outer) for item in value]
        if not any(each):
            return []
        pairs = zip(value, each, strict=True)
        return [one for item, found in pairs for one in found or self.stray(item, path, outer)]

    def stray(self, value: Any, path: Path, outer: Outer | None) -> list[Found]:
        """A value with no anchor, where records belong, is one: it must be rejected, not lost."""
        is_empty = type(value) is dict and any(
            value[key] == [] for key in self._branches & value.keys()
        )
        return [] if is_empty else [(value, path, outer)]

    def _in_object(self, members: Fields, path: Path, outer: Outer | None) -> list[Found]:
        anchor = next((key for key, one in members.items() if self.is_anchor(path, key, one)), None)
        if anchor is not None and len(self._anchors) < 2 and self._has_positive(members):
            return self._with_follow_ups(members, anchor, path, outer)
        rest: Fields = {}
        branches = {
            key: found
            for key, value in members.items()
            if type(value) in CONTAINERS and self.may_hold_records(key, has_anchor=bool(anchor))
            if (
                found := self.find(
                    value, (*path, key), Outer(outer, path, rest, type(value) is list)
                )
            )
        }
        if any(type(members[key]) is list for key in branches):  # a lone object beside describes it
            branches = {
                key: found
                for key, found in branches.items()
                if not self._is_note(members[key], found)
            }
        if not branches:
            holds = anchor is not None or any(
                type(value) is dict and self._names_anchor(path, key)
                for key, value in members.items()
            )
            return [(members, path, outer)] if holds else []
        others = {key: value for key, value in members.items() if key not in branches}
        lacking = self.lacking_anchors(others, sum(self.is_whole(members[key]) for key in branches))
        branches |= {key: [(others[key], (*path, key), outer)] for key in lacking}
        rest.update((key, value) for key, value in members.items() if key not in branches)
        if len(self._branches) < _MAX_INNER_FIELDS:
            self._branches.update(islice(branches, _MAX_INNER_FIELDS))
        return [one for found in branches.values() for one in found]

    def _is_note(self, value: Any, found: list[Found]) -> bool:
        return found[0][0] is value and not self._has_positive(value)

    def _with_follow_ups(
        self, members: Fields, anchor: str, path: Path, outer: Outer | None
    ) -> list[Found]:
        """A record may have a list of further records, shaped like itself."""
        lists = {
            key: value
            for key, value in members.items()
            if type(value) is list and value and type(value[0]) is dict and anchor in value[0]
            if self._has_positive(value[0]) and self.may_hold_records(key, has_anchor=True)
        }
        own = {key: value for key, value in members.items() if key not in lists}
        inner = (one for value in lists.values() for one in self.find(value, path, outer))
        return [(own if lists else members, path, outer), *inner]

    def is_anchor(self, path: Path, key: str, value: Any) -> bool:
        if type(value) is list and value and type(value[0]) is dict:
            is_named = self._names_anchor(path, key) or self._names_anchor(
                (*path, key), "user_turn"
            )
            return is_named and _is_turn(value[0])
        return type(value) is not dict and self._names_anchor(path, key)

    def _names_anchor(self, path: Path, key: str) -> bool:
        if not self._anchors:
            return role_of(key) == "anchor" and _parts(key)[-1] not in self._ignored
        return any(_ends_with((*path, key), parts) for parts in self._anchors)

    def _has_positive(self, members: Fields) -> bool:
        if self._options.positive:
            return any(_parts(key)[-1] in self._positive for key in members)
        return "positive" in map(role_of, members)

    def may_hold_records(self, key: str, *, has_anchor: bool) -> bool:
        name = _parts(key)[-1]
        if name in self._ignored or (name in METADATA and name not in self._named_keys):
            return False
        return not (has_anchor and (role_of(key) or name in self._positive))

    def fields(self, found: Found) -> Any:
        """All that the record sees, by column name; or the error that rejects it."""
        value, path, outer = found
        if type(value) is not dict:
            return value
        fields = self._renamed(self._flat(value), path)
        for key in filter(heads_negatives, path):  # a verdict that no field of the record gives
            fields = fields | {f"{key[:200]}.is_negative": True}
        if outer is None:
            return fields
        around = self._visible(outer)
        level: Outer | None = outer
        while level:
            level.given += level.size
            if level.given > 4 * self._max_bytes:
                return TooManyPairs(
                    "The records that share this text multiply it to more than the limit of "
                    f"{4 * self._max_bytes:,} bytes. Raise FEEDLINE_MAX_RECORD_BYTES."
                )
            level = level.parent
        return fields | {name: one for name, one in around.items() if name not in fields}

    def _visible(self, outer: Outer) -> Fields:
        if outer.visible is None:
            own = self._renamed(self._flat(outer.members), outer.path)
            own = dict(self._inherited(own))
            texts = (one for name in own if self.is_wanted(name) for one in passages(own[name]))
            outer.size = sum(
                utf8_size(text) for text in texts if type(text) is str and len(text) > 1000
            )
            outer.visible = (self._visible(outer.parent) if outer.parent else {}) | own
            if outer.is_shared:  # beside a list of questions, a list of answers is not each one's
                outer.visible = {
                    name: one
                    for name, one in outer.visible.items()
                    if not (type(one) is list and len(one) > 1 and role_of(name) == "positive")
                    or name in self._named
                }
        return outer.visible

    def _inherited(self, fields: Fields) -> Iterator[tuple[str, Any]]:
        """Of a field that is not used, each record needs only enough to show."""
        for name, value in islice(fields.items(), _MAX_INNER_FIELDS):
            if self.is_wanted(name):
                if role_of(name) != "anchor" or _parts(name)[-1] in self._named_keys:
                    yield name, value
            elif type(value) is str or (type(value) is list and judging(name) in _SURE_VERDICTS):
                yield name, value[:200]
            else:
                yield name, None if type(value) in CONTAINERS else value

    def _flat(self, members: Fields) -> Fields:
        fields = members
        orders: dict[int, Fields] = {}  # the first column of each length
        for key, value in members.items():
            if type(value) not in CONTAINERS:
                continue
            if type(value) is dict and value and all(map(str.isdecimal, value)):
                # A column, as pandas writes it. Its keys say which cells share a row.
                inner = {"": list(map(value.get, orders.setdefault(len(value), value) | value))}
            elif _is_turn(value) and role_of(key):
                inner = {"": _content(value)}
            elif type(value) is dict:
                inner = self._flat(value) if self.may_hold_records(key, has_anchor=False) else {}
            elif type(value) is list and dict in map(type, value):
                inner = _chat(value, role_of(key)) or self._across(value)
            else:
                continue
            fields = dict(fields) if fields is members else fields
            for name, one in islice(inner.items(), _MAX_INNER_FIELDS):
                if name:
                    fields.setdefault(f"{key[:200]}.{name}", one)
                elif type(value) is list or inner.keys() == {""}:
                    fields[key] = one
        return fields

    def _across(self, values: list[Any]) -> Fields:
        """Each field of a list's objects, as a list of its own."""
        each = [self._flat(value) if type(value) is dict else {} for value in values]
        most = min(_MAX_INNER_FIELDS, max(8, 1_000_000 // len(each)))
        names = islice(dict.fromkeys(name for fields in each for name in fields if name), most)
        return {name: [fields.get(name) for fields in each] for name in names}

    def _renamed(self, fields: Fields, path: Path) -> Fields:
        """A field that an option names by a longer path goes by that name."""
        for option, parts in self._named.items():
            if path and len(parts) > 1 and option not in fields:
                fields = {
                    option
                    if len(_parts(name)) < len(parts) and _ends_with((*path, name), parts)
                    else name: one
                    for name, one in fields.items()
                }
        return fields


@per_name
def _parts(name: str) -> Path:
    return tuple(map(plain, name.replace("[]", "").split(".")[-20:]))


def _ends_with(path: Path, parts: Path) -> bool:
    return (
        tuple(part for key in path[-len(parts) :] for part in _parts(key))[-len(parts) :] == parts
    )


def _is_turn(value: Any) -> bool:
    if type(value) is not dict or value.keys().isdisjoint(("content", "value", "text", "parts")):
        return False
    return str(value.get("role", value.get("from"))).lower() in _SPEAKERS


def _chat(turns: list[Any], role: str | None) -> Fields | None:
    """The user's turn and the answer. Under a name such as `chosen`, a chat is the one it names."""
    if not _is_turn(turns[0]):
        return None
    speakers = [
        str(one.get("role", one.get("from"))).lower() if type(one) is dict else "" for one in turns
    ]
    said = [(_SPEAKERS.get(who, "?"), one) for who, one in zip(speakers, turns, strict=True)]
    said = [(who, one) for who, one in said if who]
    fields: Fields = dict.fromkeys(["user_turn", "assistant_turn"])
    if [who for who, _ in said] in ([], ["user_turn"], ["assistant_turn"], [*fields]):
        fields |= {who: _content(one) for who, one in said}
    else:
        why = (
            f"is part of a chat of {len(said):,} turns, and a pair is one user's turn with its "
            "answer. Split the chat into questions that stand alone."
        )
        fields = dict.fromkeys(fields, Unreadable(turns, LongChat, why))
    return (
        fields | {"": fields["user_turn" if role == "anchor" else "assistant_turn"]}
        if role
        else fields
    )


def _content(turn: Fields) -> Any:
    content = next(
        (turn[key] for key in ("content", "value", "text", "parts") if key in turn), None
    )
    if type(content) is not list:
        return content
    parts = [
        part.get("value", part) if type(part) is dict and part.get("type") == "text" else part
        for part in passages(content)
    ]
    if all(type(part) is str for part in parts):
        return "\n\n".join(parts)
    return Unreadable(content, NotText, "has a part that is not text, such as an image. Remove it.")
