"""A file's content as text: decoded, and cut into lines of bounded length."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from app.core.errors import TooLarge
from app.core.settings import Limits
from app.formats.content import BLOCK, Content
from app.formats.errors import RecordTooLarge
from app.imports.errors import InvalidEncoding

# A spreadsheet may export every one of its 1,048,576 rows, filled or not.
MAX_EMPTY_LINES = 2_000_000

_WIDE_CHARACTERS = re.compile("(?:[^\0]\0{1,3}){2}|(?:\0{1,3}[^\0]){2}")

# No sound file decodes to half a surrogate pair, so one can mark the place of a bad byte.
_MARK = "\udc80"
codecs.register_error("feedline.mark", lambda error: (_MARK, error.end))


class Text:
    """Each pass starts again from the top of the file, and ends the pass before it."""

    def __init__(self, content: Content, encoding: str, limits: Limits) -> None:
        self.content = content
        self.encoding = encoding
        self.limits = limits

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR and nothing else."""
        limit = self.limits.max_record_bytes
        readline = io.TextIOWrapper(self.content.open(), self.encoding, newline="").readline
        number = 1
        try:
            while line := readline(limit + 1):
                if len(line) > limit:
                    raise RecordTooLarge.at(f"Line {number:,}", limit)
                yield line if number > 1 else self._first(line)
                number += 1
        except UnicodeError:
            raise self._undecodable() from None

    def blocks(self) -> Iterator[str]:
        """The text in pieces, for a format that may be one endless line."""
        read = io.TextIOWrapper(self.content.open(), self.encoding, newline="").read
        try:
            yield self._first(read(BLOCK))
            while block := read(BLOCK):
                yield block
        except UnicodeError:
            raise self._undecodable() from None

    def _first(self, piece: str) -> str:
        # UTF-16 without a byte-order mark is also valid UTF-8, with a NUL beside each letter.
        if _WIDE_CHARACTERS.match(piece):
            raise InvalidEncoding(
                f"Line 1 has NULs between its letters, so it is not {self.encoding} text. "
                "Try encoding=utf-16-le or encoding=utf-16-be.",
                [{"line": 1}],
            )
        return piece.lstrip("\ufeff")

    def _undecodable(self) -> InvalidEncoding:
        line = self._first_bad_line()
        return InvalidEncoding(
            f"The file is not {self.encoding} text at line {line}. Save it as UTF-8, or name its "
            "encoding: usually encoding=cp1252 for Excel's plain CSV, and encoding=utf-16 for its "
            "Unicode text.",
            [{"line": line}],
        )

    def _first_bad_line(self) -> int:
        """The decoder runs ahead of the lines, so its error cannot say which one it was."""
        text = io.TextIOWrapper(self.content.open(), self.encoding, "feedline.mark")
        line = 1
        with suppress(UnicodeError):  # UTF-16 without its mark is refused before any handler runs
            while block := text.read(BLOCK):
                sound, mark, _ = block.partition(_MARK)
                line += sound.count("\n")
                if mark:
                    break
        return line


class EmptyLines:
    """Skipping them shows no progress, and a megabyte of gzip can hold a billion."""

    def __init__(self) -> None:
        self._first = self._next = 0

    def skip(self, line: int) -> None:
        if line != self._next:
            self._first = line
        elif line - self._first >= MAX_EMPTY_LINES:
            raise TooLarge(
                f"From line {self._first:,} on, the file has more than the limit of "
                f"{MAX_EMPTY_LINES:,} empty lines in a row. Remove them."
            )
        self._next = line + 1
