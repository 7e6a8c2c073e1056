"""JSON Lines, where a broken line costs only itself, and JSON documents, read piece by piece.

A document is read by the standard decoder over a sliding window. ijson would turn half a surrogate
pair into "?" without a word, and has no way to bound the size of one item.
"""

import json
import re
from collections.abc import Generator, Iterator
from typing import Any, Literal

from app.core.errors import TooLarge
from app.core.settings import MIB
from app.formats.json import (
    MalformedJson,
    TooDeep,
    json_lines,
    line_document,
    load_line,
    nests_deeper,
)
from app.formats.text import RecordTooLarge, TextFile, utf8_size
from app.imports.names import listed
from app.imports.options import ReadOptions
from app.imports.readers.nesting import Found, Nesting, Outer, Path, is_flat
from app.imports.readers.objects import ObjectRows, Objects
from app.imports.readers.records import Records
from app.jobs.rejects import Reject

WHOLE_CHARS = MIB  # a longer object or array is read a member at a time

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
# A literal, number or escape that the window cuts in two fails or ends this close to its edge.
_EDGE = 16
_TOO_LONG, _GIVEN = object(), object()

_decode = json.JSONDecoder().raw_decode


def read(text: TextFile, options: ReadOptions, format: Literal["json", "jsonl"]) -> Records:
    nesting = Nesting(options, text.limits)
    objects = _lines(text, nesting) if format == "jsonl" else _Document(text, nesting).objects()
    rows = ObjectRows(nesting, options)
    return Records(
        format,
        rows.columns,
        rows.batches(objects, text.content.bytes_read),
        text.content.fraction,
        encoding=text.encoding,
        compression=text.content.compression,
    )


def object_members(text: TextFile) -> Iterator[tuple[str, str, Any]]:
    """Of a document that is an object of objects: each outer key, inner key and value."""
    window = _Window(text)
    window.peek()
    for _ in window.members("}"):
        outer = window.key()
        for _ in window.members("}") if window.peek() == "{" else _skipped(window):
            key, value = window.key(), window.value(2)
            if value is _TOO_LONG:
                raise window.too_large()
            yield outer, key, value
            window.position += 1
    if window.peek():
        raise MalformedJson("More follows the JSON object. Give each object a file of its own.")


def _skipped(window: "_Window") -> tuple[()]:
    if window.value(1) is _TOO_LONG:
        raise window.too_large()
    return ()


def _lines(text: TextFile, nesting: Nesting) -> Objects:
    limits = text.limits
    for number, line in json_lines(text):
        try:
            value = load_line(line_document(number, line, limits))
        except (MalformedJson, TooDeep) as error:
            yield Reject.of(number, error, line.rstrip(), line.rstrip())
            continue
        if is_flat(value):
            yield number, value
            continue
        for found in nesting.find(value, (), None) or nesting.stray(value, (), None):
            yield number, nesting.fields(found)


# Yields the records of a value. Returns the value, or `_GIVEN` if it held records.
_Search = Generator[Found, None, Any]


class _Document:
    """An array, an object, or several of them one after another. Records are numbered from 1."""

    def __init__(self, text: TextFile, nesting: Nesting) -> None:
        self._window = _Window(text)
        self._nesting = nesting
        self._max_bytes = text.limits.max_record_bytes

    def objects(self) -> Objects:
        window = self._window
        while window.peek():
            for _ in window.members("]") if window.peek() == "[" else [None]:
                value = window.value(0)
                for fields in (
                    [value] if is_flat(value) else map(self._nesting.fields, self._records(value))
                ):
                    yield window.position, fields
                    window.position += 1

    def _records(self, value: Any) -> Iterator[Found]:
        if (value := (yield from self._search(value, (), None, 0, True))) is not _GIVEN:
            yield from self._nesting.stray(value, (), None)

    def _search(
        self, value: Any, path: Path, outer: Outer | None, depth: int, search: bool
    ) -> _Search:
        if value is _TOO_LONG:
            piecewise = self._object if self._window.peek() == "{" else self._array
            value = yield from piecewise(path, outer, depth + 1, search)
        if search and (found := self._nesting.find(value, path, outer)):
            yield from found
            return _GIVEN
        return value

    def _array(self, path: Path, outer: Outer | None, depth: int, search: bool) -> _Search:
        held: list[Any] = []
        start, has_records = self._window.bytes_taken, False
        for _ in self._window.members("]"):
            value = yield from self._search(self._window.value(depth), path, outer, depth, search)
            if value is _GIVEN:
                has_records = True
            else:
                held.append(value)
            if not has_records and self._window.bytes_taken - start > self._max_bytes:
                if not (search and type(value) is dict):
                    raise self._window.too_large()
                has_records = True  # too many for a field: they are records under unknown names
            if has_records:
                yield from (one for item in held for one in self._nesting.stray(item, path, outer))
                held.clear()
        return _GIVEN if has_records else held

    def _object(self, path: Path, outer: Outer | None, depth: int, search: bool) -> _Search:
        window, nesting = self._window, self._nesting
        members: dict[str, Any] = {}
        size, has_anchor, has_records, whole_records = 0, False, False, 0
        for _ in window.members("}"):
            key, start = window.key(), window.bytes_taken
            around = Outer(outer, path, members, is_shared=window.peek() == "[")
            may_hold = search and nesting.may_hold_records(key, has_anchor=has_anchor)
            read = window.value(depth)
            value = yield from self._search(read, (*path, key), around, depth, may_hold)
            if value is _GIVEN:
                has_records, whole_records = True, whole_records + nesting.is_whole(read)
                continue
            if has_records and nesting.bears_on_records(key, value):
                raise TooLarge(
                    f"The field {listed([key])} comes after the records that it belongs to, in an "
                    f"object of over {WHOLE_CHARS // MIB} MiB. Put it before them, or in each one."
                )
            members[key] = value
            has_anchor |= nesting.is_anchor(path, key, value)
            if (size := size + len(key) + window.bytes_taken - start) > self._max_bytes:
                raise window.too_large()
        for key in nesting.lacking_anchors(members, whole_records):
            yield members[key], (*path, key), outer
        return _GIVEN if has_records else members


class _Window:
    def __init__(self, text: TextFile) -> None:
        self._blocks = text.blocks()
        self._max_size = text.limits.max_record_bytes
        self._max_depth = text.limits.max_json_depth
        self._text = ""
        self._at = 0
        self.position = 1  # of the record being read
        self.bytes_taken = 0

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end of the file."""
        if (character := self._text[self._at : self._at + 1]) > " ":
            return character
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._widen(self._max_size):
                return ""
        self._at = found.start()
        return found[0]

    def members(self, closing: str) -> Iterator[None]:
        """Enters an array or an object, and pauses before each member."""
        self._at += 1
        while not self._take(closing):
            yield
            self.bytes_taken += 1
            if not self._take(",") and self.peek() != closing:
                raise self._malformed("a comma or a closing bracket must follow it")

    def key(self) -> str:
        if self.peek() == '"':
            key: str = self.value(0)
            if self._take(":"):
                return key
        raise self._malformed("a name in double quotes and a colon are missing")

    def value(self, depth: int) -> Any:
        """The next value, or `_TOO_LONG` for an array or object that must be entered."""
        is_container = self.peek() in ("[", "{")
        most = min(WHOLE_CHARS, self._max_size // 4) if is_container else self._max_size
        value, end = self._decode(most)
        if value is _TOO_LONG:
            if not is_container:
                raise self.too_large()
            if depth >= self._max_depth:
                raise self._too_deep()
            return value
        document = self._text[self._at : end]
        if (size := utf8_size(document)) > self._max_size:
            raise self.too_large()
        if is_container and nests_deeper(
            document.encode(errors="replace"), self._max_depth - depth
        ):
            raise self._too_deep()
        self._at = end
        self.bytes_taken += size
        return value

    def too_large(self) -> RecordTooLarge:
        return RecordTooLarge.at(f"Item {self.position:,}", self._max_size)

    def _too_deep(self) -> TooDeep:
        return TooDeep.at(f"Item {self.position:,}", self._max_depth)

    def _malformed(self, cause: str) -> MalformedJson:
        return MalformedJson(
            f"The JSON breaks at item {self.position:,}: {cause}. "
            "Repair it, or export the file again.",
            [{"line": self.position}],
        )

    def _take(self, character: str) -> bool:
        taken = self.peek() == character
        self._at += taken
        return taken

    def _decode(self, most: int) -> tuple[Any, int]:
        while True:
            try:
                value, end = _decode(self._text, self._at)
                if end - self._at > most:
                    return _TOO_LONG, 0
                if end < len(self._text) - _EDGE or not self._widen(most):
                    return value, end
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos >= len(self._text) - _EDGE
                if cut and len(self._text) - self._at > most + _EDGE:
                    return _TOO_LONG, 0
                if not (cut and self._widen(most)):
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise self._malformed(cause[0].lower() + cause[1:]) from None
            except RecursionError:
                raise self._too_deep() from None
            except ValueError:
                raise self._malformed("a number has too many digits") from None

    def _widen(self, most: int) -> bool:
        """Double what is unread, so that a long item is decoded only a few times."""
        unread = self._text[self._at :]
        pieces, added = [unread], 0
        for block in self._blocks:
            pieces.append(block)
            added += len(block)
            if added > len(unread) or added + len(unread) > most + _EDGE:
                break
        if added:
            self._text, self._at = "".join(pieces), 0
        return added > 0
