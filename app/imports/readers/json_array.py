"""A JSON array, or indented objects one after another, read an item at a time.

The standard decoder runs over a sliding window. ijson would turn half a surrogate pair into "?"
without a word, and has no way to bound the size of one item.
"""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from app.formats.json import MalformedJson, TooDeep, nests_deeper
from app.formats.text import RecordTooLarge, TextFile, utf8_size
from app.imports.options import ReadOptions
from app.imports.readers.objects import Values, as_records
from app.imports.readers.records import Records

_NOT_SPACE = re.compile(r"[^ \t\r\n]")
# A literal, number or escape that the window cuts in two fails or ends this close to its edge.
_EDGE = 16

_decode = json.JSONDecoder().raw_decode


def read(text: TextFile, options: ReadOptions) -> Records:
    return as_records("json", _values(_Window(text)), text)


def _values(window: "_Window") -> Values:
    positions = count(1)
    while window.peek():
        if window.take("["):
            yield from _items(window, positions)
        else:
            position = next(positions)
            yield position, window.value(position)


def _items(window: "_Window", positions: Iterator[int]) -> Values:
    while not window.take("]"):
        position = next(positions)
        yield position, window.value(position)
        if not window.take(",") and window.peek() != "]":
            raise _malformed(position, "a comma or a closing bracket must follow it")


def _malformed(position: int, cause: str) -> MalformedJson:
    return MalformedJson(
        f"The JSON breaks at item {position:,}: {cause}. Repair it, or export the file again.",
        [{"line": position}],
    )


class _Window:
    def __init__(self, text: TextFile) -> None:
        self._blocks = text.blocks()
        self._max_size = text.limits.max_record_bytes
        self._max_depth = text.limits.max_json_depth
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end of the file."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._widen():
                return ""
        self._at = found.start()
        return found[0]

    def take(self, character: str) -> bool:
        taken = self.peek() == character
        self._at += taken
        return taken

    def value(self, position: int) -> Any:
        value, end = self._decode(position)
        document = self._text[self._at : end]
        self._at = end
        if utf8_size(document) > self._max_size:
            raise RecordTooLarge.at(f"Item {position:,}", self._max_size)
        if nests_deeper(document.encode(errors="surrogatepass"), self._max_depth):
            raise TooDeep.at(f"Item {position:,}", self._max_depth)
        return value

    def _decode(self, position: int) -> tuple[Any, int]:
        while True:
            try:
                value, end = _decode(self._text, self._at)
                if end < len(self._text) - _EDGE or not self._widen():
                    return value, end
            except json.JSONDecodeError as error:
                self._widen_after(error, position)
            except RecursionError:
                raise TooDeep.at(f"Item {position:,}", self._max_depth) from None
            except ValueError:
                raise _malformed(position, "a number has too many digits") from None

    def _widen_after(self, error: json.JSONDecodeError, position: int) -> None:
        cut = error.msg.startswith("Unterminated") or error.pos >= len(self._text) - _EDGE
        if cut and len(self._text) - self._at > self._max_size + _EDGE:
            raise RecordTooLarge.at(f"Item {position:,}", self._max_size)
        if not (cut and self._widen()):
            cause = error.msg.removesuffix(" at").removesuffix(" starting")
            raise _malformed(position, cause[0].lower() + cause[1:])

    def _widen(self) -> bool:
        """Double what is unread, so that a long item is decoded only a few times."""
        unread = self._text[self._at :]
        pieces, added = [unread], 0
        for block in self._blocks:
            pieces.append(block)
            added += len(block)
            if added > len(unread) or added + len(unread) > self._max_size + _EDGE:
                break
        if added:
            self._text, self._at = "".join(pieces), 0
        return added > 0
