"""A file as text: decoded, and cut into lines of bounded length."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from app.core.errors import Fix, InvalidRequest, TooLarge
from app.core.settings import Limits
from app.formats.content import BLOCK, Content

# A spreadsheet may export every one of its 1,048,576 rows, filled or not.
MAX_EMPTY_LINES = 2_000_000

# UTF-32 comes first, since its mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_USUAL_ENCODINGS = {
    "Western European": "cp1252",
    "Central European": "cp1250",
    "Cyrillic": "cp1251",
    "Greek": "cp1253",
    "Turkish": "cp1254",
    "Hebrew": "cp1255",
    "Arabic": "cp1256",
    "Thai": "cp874",
    "simplified Chinese (GBK)": "gb18030",
    "traditional Chinese": "big5",
    "Japanese (Shift JIS)": "cp932",
    "Korean": "cp949",
}
_WIDE_CHARACTERS = re.compile("(?:[^\0]\0{1,3}){2}|(?:\0{1,3}[^\0]){2}")

# No sound file decodes to half a surrogate pair, so one can stand in for a bad byte.
_BAD_BYTE = "\udc80"
_MARK_BAD_BYTES = "feedline.mark"
codecs.register_error(_MARK_BAD_BYTES, lambda error: (_BAD_BYTE, error.end))


class InvalidEncoding(InvalidRequest):
    """The file is not text in the expected encoding."""

    code = "invalid_encoding"


class RecordTooLarge(TooLarge):
    """One record is past the size limit."""

    code = "record_too_large"

    @classmethod
    def at(cls, place: str, limit: int) -> "RecordTooLarge":
        return cls(
            f"{place} is longer than the limit of {limit:,} bytes for one record. Look there for a "
            "missing line end or an unclosed quote, or raise FEEDLINE_MAX_RECORD_BYTES."
        )


def utf8_size(text: str) -> int:
    """What the record limit counts, whatever the file's encoding."""
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


class TextFile:
    """A file, gzipped or not, in `encoding` or in the one that its byte-order mark states.

    A bad byte raises `InvalidEncoding`, or with `strict=False` is read as half a surrogate pair.
    Each pass starts from the top, and ends the pass before it.
    """

    def __init__(
        self, file: IO[bytes], limits: Limits, encoding: str = "utf-8", *, strict: bool = True
    ) -> None:
        self.content = Content(file, limits)
        self.limits = limits
        start = self.content.open().read(4)
        stated = (name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark))
        self.encoding = next(stated, encoding)
        self._strict = strict

    def lines(self) -> Iterator[str]:
        """Lines with their ends, which are LF, CRLF or CR and nothing else.

        Of a line that is past the record limit, only enough is given to tell that it is.
        """
        most = self.limits.max_record_bytes + len("\ufeff\r\n") + 1
        readline = self._open().readline
        try:
            line = readline(most)
            yield from filter(None, [self._first(line)])
            while True:
                while len(line) == most and line[-1] not in "\r\n":
                    line = readline(most)
                if not (line := readline(most)):
                    return
                yield line
        except UnicodeError:
            raise self._undecodable() from None

    def blocks(self) -> Iterator[str]:
        """The text in pieces, for a format that may be one endless line."""
        read = self._open().read
        try:
            yield self._first(read(BLOCK))
            while block := read(BLOCK):
                yield block
        except UnicodeError:
            raise self._undecodable() from None

    def _open(self) -> io.TextIOWrapper:
        errors = "strict" if self._strict else _MARK_BAD_BYTES
        return io.TextIOWrapper(self.content.open(), self.encoding, errors, newline="")

    def _first(self, piece: str) -> str:
        # UTF-16 without a byte-order mark is also valid UTF-8, with a NUL beside each letter.
        if self._strict and (wide := _WIDE_CHARACTERS.match(piece)):
            bits = 32 if "\0\0" in wide[0] else 16
            order = "be" if piece[0] == "\0" else "le"
            raise InvalidEncoding(
                f"Line 1 has NULs between its letters, so it is not {self.encoding} text.",
                [{"line": 1}],
                fixes=[Fix(f"To read it as UTF-{bits}", {"encoding": f"utf-{bits}-{order}"})],
            )
        return piece.lstrip("\ufeff")

    def _undecodable(self) -> InvalidEncoding:
        line, is_mostly_sound = self._first_bad_line()
        cause, details = f"The file is not {self.encoding} text at line {line}", [{"line": line}]
        if is_mostly_sound and codecs.lookup(self.encoding).name.startswith("utf"):
            # Another encoding would get past this line, and garble all the others.
            return InvalidEncoding(f"{cause}, though it is elsewhere. Mend that line.", details)
        fixes = [
            Fix(f"For {language}", {"encoding": encoding})
            for language, encoding in _USUAL_ENCODINGS.items()
            if encoding != self.encoding
        ]
        return InvalidEncoding(
            f"{cause}. Save it as UTF-8, or name the encoding of its language and check the "
            "preview, since a wrong one garbles the text.",
            details,
            fixes=fixes,
        )

    def _first_bad_line(self) -> tuple[int, bool]:
        """Its number, and whether most letters outside ASCII up to there were sound.

        The decoder runs ahead of the lines, so its error cannot say which one it was.
        """
        text = io.TextIOWrapper(self.content.open(), self.encoding, _MARK_BAD_BYTES)
        line, letters, bad = 1, 0, 0
        with suppress(UnicodeError):  # UTF-16 without its mark is refused before any handler runs
            while not bad and (block := text.read(BLOCK)):
                line += block.partition(_BAD_BYTE)[0].count("\n")
                letters += len(block) - len(block.encode("ascii", "ignore"))
                bad = block.count(_BAD_BYTE)
        return line, letters > 4 * bad


class EmptyLines:
    """Bounds a run of empty lines: a megabyte of gzip can hold a billion."""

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
