"""The cells of a sheet whose stored value is not what a person sees in them.

calamine gives values only, so number formats and formulas are read here from the sheet's XML.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from app.imports.errors import NotText
from app.imports.values import Unreadable

_LAST_COLUMN = 16_384
_PLAIN_FORMAT_IDS = {"0", "1", "49"}  # General, 0 and Text
_PLAIN_FORMAT = re.compile(r"(?i)(general|0|#|@)(_.|\\? )*(;.*)?")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_RETYPE = "Format the column as text, and type it again."
_UNCALCULATED = Unreadable(
    None, NotText, "is a formula that was never calculated. Open the file in Excel and save it."
)


@dataclass
class Doubts:
    """The doubtful cells of one row, by column from 0."""

    uncalculated: list[int] = field(default_factory=list)
    numbers: dict[int, str] = field(default_factory=dict)  # why each is not its digits

    def applied_to(self, cells: list[Any]) -> list[Any]:
        cells = cells + [""] * (max(self.uncalculated, default=0) + 1 - len(cells))
        for at, why in self.numbers.items():
            if at < len(cells) and type(cells[at]) in (int, float):
                cells[at] = Unreadable(cells[at], NotText, why)
        for at in self.uncalculated:
            cells[at] = _UNCALCULATED
        return cells


def doubtful_cells(file: IO[bytes], sheet: str) -> Iterator[tuple[int, Doubts]]:
    """Each row that has any, with its number."""
    with zipfile.ZipFile(file) as archive:
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        book = next(name for name in parts if name.endswith("workbook.xml"))
        folder = posixpath.dirname(book)

        def elements(path: str, *tags: str) -> Iterator[Element]:
            return _elements(archive, parts[path], tags) if path in parts else iter(())

        settings = [dict(one.attrib) for one in elements(book, "sheet", "calcPr")]
        is_stale = any(one.get("fullCalcOnLoad") in ("1", "true") for one in settings)
        link = next((one.values() for one in settings if one.get("name") == sheet), ())
        relations = elements(posixpath.join(folder, "_rels/workbook.xml.rels"), "Relationship")
        target = next((one.get("Target", "") for one in relations if one.get("Id") in link), "")
        path = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/").lower()
        formatted = _formatted_styles(
            elements(posixpath.join(folder, "styles.xml"), "numFmt", "cellXfs")
        )
        if formatted or _FORMULA.search(archive.read(parts[path])):
            line = 0
            for row in elements(path, "row"):
                line = int(row.get("r") or line + 1)
                doubts = _doubts(row, formatted, is_stale=is_stale)
                if doubts.uncalculated or doubts.numbers:
                    yield line, doubts


def _elements(archive: zipfile.ZipFile, part: str, tags: tuple[str, ...]) -> Iterator[Element]:
    with archive.open(part) as content:
        if b"<!DOCTYPE" in content.read(4096).replace(b"\0", b""):  # its entities could multiply
            raise zipfile.BadZipFile
        content.seek(0)
        for _, element in iterparse(content):
            if _tag(element) in tags:
                yield element
                element.clear()


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _formatted_styles(elements: Iterator[Element]) -> set[str]:
    """The styles that show a number as other than its digits."""
    plain = set(_PLAIN_FORMAT_IDS)
    for element in elements:
        if _tag(element) == "cellXfs":
            formats = (style.get("numFmtId", "0") for style in element)
            return {str(style) for style, format in enumerate(formats) if format not in plain}
        if _PLAIN_FORMAT.fullmatch(element.get("formatCode", "")):
            plain.add(element.get("numFmtId", ""))
    return set()


def _doubts(row: Element, formatted: set[str], *, is_stale: bool) -> Doubts:
    """A library that writes a formula saves 0 or nothing for it, and asks for a recalculation."""
    doubts, at = Doubts(), -1
    for cell in row:
        letters = cell.get("r", "").rstrip("0123456789")[:3]
        at = (
            sum((ord(c) - 64) * 26**n for n, c in enumerate(letters[::-1])) - 1
            if letters
            else at + 1
        )
        if not 0 <= at < _LAST_COLUMN:
            raise zipfile.BadZipFile
        inner = {_tag(child): child.text for child in cell}
        is_number, value = cell.get("t", "n") == "n", inner.get("v")
        if "f" in inner and is_number and (not value or (value == "0" and is_stale)):
            doubts.uncalculated.append(at)
        elif "f" in inner and is_number and value == "0":
            doubts.numbers[at] = f"is a formula that gives 0, as for an empty cell. {_RETYPE}"
        elif is_number and value and cell.get("s", "0") in formatted:
            why = f"is the number {value[:30]}, which the sheet shows in another form. {_RETYPE}"
            doubts.numbers[at] = why
    return doubts
