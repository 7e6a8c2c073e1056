"""Finds where each span lies in an OTLP export, in protobuf or JSON, without parsing it.

Parsed whole, an export of 64 MiB could take gigabytes.
"""

import mmap
import re
from array import array
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import Descriptor

from app.core.errors import InvalidRequest, TooLarge
from app.traces.conventions import MAX_DEPTH

Document = bytes | mmap.mmap

MAX_PARTS = 1_000_000  # spans and the lists around them; one can be two bytes long
NOT_PROTOBUF = (
    "The body is not an OTLP trace export. Send protobuf, or JSON with "
    "'Content-Type: application/json'; plain, in gzip or in deflate."
)


class Outline:
    """Where the spans and their resources lie, in arrays, since there may be a million."""

    def __init__(self) -> None:
        self.starts, self.ends = array("Q"), array("Q")
        self.groups = array("Q")  # for each: its resource's start and end, and the spans so far
        self.resource = 0, 0
        self._parts = 0

    def count_part(self) -> None:
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise TooLarge(
                f"The export has more than the limit of {MAX_PARTS:,} spans and groups of them. "
                "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE."
            )

    def add_span(self, start: int, end: int) -> None:
        self.starts.append(start)
        self.ends.append(end)

    def end_group(self) -> None:
        self.groups.extend((*self.resource, len(self.starts)))
        self.resource = 0, 0


def scan(document: Document, is_json: bool) -> Outline:
    """Raises if the outer lists are broken."""
    outline = Outline()
    (_JsonScanner if is_json else _WireScanner)(document, outline).scan()
    return outline


def not_json(cause: str) -> InvalidRequest:
    return InvalidRequest(f"The body is not an OTLP trace export in JSON: {cause}.")


@dataclass
class _WireScanner:
    document: Document
    outline: Outline

    def scan(self) -> None:
        for field, start, end in self._fields(0, len(self.document)):
            if field == 1:  # resource_spans
                self._group(start, end)

    def _group(self, first: int, last: int) -> None:
        for field, start, end in self._fields(first, last):
            if field == 1:  # resource
                self.outline.resource = start, end
            elif field == 2:  # scope_spans
                for inner, span_start, span_end in self._fields(start, end):
                    if inner == 2:  # spans
                        self.outline.add_span(span_start, span_end)
        self.outline.end_group()

    def _fields(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        for field in _wire_fields(self.document, start, end):
            self.outline.count_part()
            yield field


def _wire_fields(document: Document, at: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each field of a protobuf message: its number (0 for a scalar), its start and its end."""
    while at < end:
        tag, at = _varint(document, at)
        wire_type = tag & 7
        if wire_type == 2:
            size, start = _varint(document, at)
            field, at = tag >> 3, start + size
        elif wire_type in (0, 1, 5):
            field, start = 0, at
            at = _varint(document, at)[1] if wire_type == 0 else at + (8 if wire_type == 1 else 4)
        else:
            raise InvalidRequest(NOT_PROTOBUF)
        if at > end or tag < 8:
            raise InvalidRequest(NOT_PROTOBUF)
        yield field, start, at


def _varint(document: Document, at: int) -> tuple[int, int]:
    """Its value and its end."""
    value = shift = 0
    for byte in document[at : at + 10]:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return value, at + shift // 7
    raise InvalidRequest(NOT_PROTOBUF)


def has_more_fields(message: bytes, descriptor: Descriptor, limit: int) -> bool:
    """At any depth of a protobuf message."""
    if len(message) <= 2 * limit:  # none is shorter than two bytes
        return False
    unread: list[tuple[Any, int, int]] = [(descriptor, 0, len(message))]
    count = 0
    while unread:
        kind, *bounds = unread.pop()
        for number, start, end in _wire_fields(message, *bounds):
            if (count := count + 1) > limit:
                return True
            if (field := kind.fields_by_number.get(number)) and field.message_type:
                unread.append((field.message_type, start, end))
    return False


def _json_value(depth: int) -> re.Pattern[bytes]:
    """Matches by brackets and quotes alone. What lies between is checked when it is parsed."""
    string, nested = rb'"(?:[^"\\]++|\\.)*+"', rb"(?!)"
    for _ in range(depth):
        nested = rb'[\[{](?:[^"\[\]{}]++|%b|%b)*+[\]}]' % (string, nested)
    return re.compile(rb"%b|%b|[\w.+-]++" % (string, nested), re.DOTALL)


_JSON_VALUE = _json_value(MAX_DEPTH)
_JSON_MARK = re.compile(rb"\s*+([\[\]{}:,]?)\s*+")


class _JsonScanner:
    def __init__(self, document: Document, outline: Outline) -> None:
        self._document, self._outline = document, outline
        self._at = len(BOM_UTF8) if document[:3] == BOM_UTF8 else 0

    def scan(self) -> None:
        has_groups = has_others = False
        for name in self._members():
            if name == b'"resourceSpans"':
                has_groups = True
                self._each(self._group)
            else:
                has_others = True
                self._skip()
        if (has_others and not has_groups) or self._at < len(self._document):
            raise self._malformed()

    def _group(self) -> None:
        for name in self._members():
            if name in (b'"scopeSpans"', b'"scope_spans"'):
                self._each(self._scope)
            elif name == b'"resource"':
                self._outline.resource = self._skip()
            else:
                self._skip()
        self._outline.end_group()

    def _scope(self) -> None:
        for name in self._members():
            if name == b'"spans"':
                self._each(lambda: self._outline.add_span(*self._skip()))
            else:
                self._skip()

    def _members(self) -> Iterator[bytes]:
        """The names in an object. Read or skip each one's value before asking for the next."""
        for _ in self._entries(b"{", b"}"):
            start, end = self._skip()
            self._require(b":")
            yield self._document[start:end]

    def _each(self, read: Callable[[], None]) -> None:
        if self._document[self._at : self._at + 4] == b"null":
            self._skip()
        else:
            for _ in self._entries(b"[", b"]"):
                read()

    def _entries(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._require(opening)
        has_more = not self._take(closing)
        while has_more:
            self._outline.count_part()
            yield
            if not (has_more := self._take(b",")):
                self._require(closing)

    def _skip(self) -> tuple[int, int]:
        if not (value := _JSON_VALUE.match(self._document, self._at)):
            raise self._malformed()
        self._at = value.end()
        return value.span()

    def _take(self, mark: bytes) -> bool:
        found = _JSON_MARK.match(self._document, self._at)
        if found and found[1] == mark:
            self._at = found.end()
            return True
        return False

    def _require(self, mark: bytes) -> None:
        if not self._take(mark):
            raise self._malformed()

    def _malformed(self) -> InvalidRequest:
        return not_json(
            f"at byte {self._at:,}, it is broken, nests deeper than {MAX_DEPTH} levels, or lacks "
            "the lists of objects at resourceSpans, scopeSpans and spans"
        )
