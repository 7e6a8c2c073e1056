"""JSON and JSON Lines: telling them apart, reading lines, and the limits on a document's shape."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, Literal

import orjson

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import Limits
from app.formats.content import BLOCK
from app.formats.text import EmptyLines, RecordTooLarge, TextFile

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{},:"'))
_BRACKET, _BRACE = b"[{"  # as numbers, which `in` finds several times sooner than bytes
_LEVEL_CHANGE = {_BRACKET: 1, _BRACE: 1, ord("]"): -1, ord("}"): -1}

_SNIFFED_LINES = 20
_OBJECT_LINE = re.compile(r'\{\s*"[^"].*\}')
_OPENS_ARRAY = re.compile(r'\[\s*([\[\]{"]|\d+\s*,|$)')
_OPENS_RECORDS = re.compile(r'"\s*:\s*(\[\s*)?\{')
_OPENS_OBJECT = re.compile(r"""\{\s*(["'}]|$)""")


class MalformedJson(InvalidRequest):
    """A JSON document, or one JSON line, is broken."""

    code = "malformed_json"


class TooDeep(InvalidRequest):
    """A JSON record nests past the depth limit."""

    code = "json_too_deep"

    @classmethod
    def at(cls, place: str, limit: int) -> "TooDeep":
        return cls(
            f"{place} nests deeper than the limit of {limit} levels. "
            "Flatten it, or raise FEEDLINE_MAX_JSON_DEPTH."
        )


class TooManyValues(TooLarge):
    """A JSON request or record holds more values than the limit."""

    code = "too_many_values"


def require_parsable(document: bytes, limits: Limits, place: str) -> None:
    """Parsed, each value takes up to 200 bytes, however short it is in the document."""
    most = limits.max_json_values
    if has_more_values(document, most):
        raise TooManyValues(
            f"{place} holds more than the limit of {most:,} JSON values. Send it in parts, send "
            "a large payload as one text, or raise FEEDLINE_MAX_JSON_VALUES."
        )
    if nests_deeper(document, limits.max_json_depth):
        raise TooDeep.at(place, limits.max_json_depth)


def require_few_fields(document: bytes, limits: Limits, place: str) -> None:
    """For a document that a model validates. Each of its errors holds a copy of the input."""
    most = limits.max_json_fields
    if len(document) > most and sum(map(_structure(document).count, b":[{")) > most:
        raise TooManyValues(
            f"{place} holds more than the limit of {most:,} fields, objects and lists. Send it in "
            "parts, send a large payload as one text, or raise FEEDLINE_MAX_JSON_FIELDS."
        )


def has_more_values(document: bytes, limit: int) -> bool:
    return len(document) > limit and sum(map(_structure(document).count, b",[{")) > limit


def nests_deeper(document: bytes, limit: int) -> bool:
    """Tell from the bytes alone, so that no parser has to survive the document first."""
    if limit and _BRACKET not in document and document.rfind(_BRACE) < 1:  # quicker than counting
        return False
    if document.count(b"[") + document.count(b"{") <= limit:
        return False
    brackets = _structure(document).translate(None, b",:")
    return any(map(limit.__lt__, accumulate(map(_LEVEL_CHANGE.__getitem__, brackets))))


def _structure(document: bytes) -> bytes:
    """The brackets, commas and colons that are outside strings."""
    unescaped = document.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks, outside, in_string = unescaped.translate(None, _NOT_STRUCTURE), bytearray(), 0
    for start in range(0, len(marks), BLOCK):  # in blocks, as each piece is an object in memory
        pieces = marks[start : start + BLOCK].split(b'"')
        outside += b"".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2
    return bytes(outside)


def sniff(text: TextFile) -> Literal["json", "jsonl"] | None:
    """Whether the opening lines are a JSON document, JSON Lines, or neither."""
    lines = _opening_lines(text)
    first, rest = next(lines, ""), list(islice(lines, _SNIFFED_LINES - 1))
    second = rest[0] if rest else ""
    # The first line of JSON Lines may be broken, so the lines after it count too.
    objects_follow = any(map(_OBJECT_LINE.fullmatch, rest))
    if _OPENS_ARRAY.match(first):
        is_row = first.endswith("]") and (rest or not re.match(r"\[\s*[\[\]{]", first))
        return "jsonl" if is_row else "json"
    if _OPENS_OBJECT.match(first):
        if not rest and len(first) > 1990 and _OPENS_RECORDS.search(first):
            return "json"  # which is streamed, and numbers its records
        goes_on = first.endswith(("[", "{")) or re.match(r'[",\]}]', second)
        return "json" if goes_on and not first.endswith("}") else "jsonl"
    # JSON under a comment or a Markdown fence should fail as JSON, not as a table.
    if re.match(r"\[\s*(\{|$)|\{$", second):
        return "json"
    return "jsonl" if objects_follow else None


def _opening_lines(text: TextFile) -> Iterator[str]:
    """Those that are not empty, a long one cut to its two ends, so that none is held whole.

    One past the record limit is the last, and is left open.
    """
    limit = text.limits.max_record_bytes
    line, size = "", 0
    for block in islice(text.blocks(), 2 * (limit // BLOCK + _SNIFFED_LINES)):
        *ended, rest = re.split("[\r\n]+", block)
        for piece in ended:
            yield from filter(None, [_two_ends((line + piece).strip())])
            line, size = "", 0
        line, size = _two_ends((line + rest).lstrip()), size + len(rest)
        if line and size > limit:
            yield f"{line}["
            return
    yield from filter(None, [line.strip()])


def _two_ends(line: str) -> str:
    return line if len(line) <= 2000 else line[:1000] + line[-1000:]


def json_lines(text: TextFile) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, with their numbers."""
    empty, limit = EmptyLines(), text.limits.max_record_bytes
    for number, line in enumerate(text.lines(), 1):
        if line.isspace() and len(line) <= limit:
            empty.skip(number)
        else:
            yield number, line


def line_document(number: int, line: str, limits: Limits) -> bytes:
    """The line as bytes that are within the limits, and so safe to give to a parser."""
    # Joined files bring their byte-order marks along.
    try:
        document = line.lstrip("\ufeff").encode()
    except UnicodeEncodeError:
        raise MalformedJson("The line is not UTF-8 text. Save the file as UTF-8.") from None
    limit = limits.max_record_bytes
    if len(document) > limit and len(document.rstrip(b"\r\n")) > limit:
        raise RecordTooLarge.at(f"Line {number:,}", limit)
    require_parsable(document, limits, "The line")
    return document


def load_line(document: bytes) -> Any:
    try:
        return orjson.loads(document)
    except orjson.JSONDecodeError as error:
        raise MalformedJson(
            f"The line is not valid JSON: {error.msg}, at character {error.pos + 1:,}. "
            "Each line must hold one whole object."
        ) from None
