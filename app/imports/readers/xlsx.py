"""Excel workbooks. calamine holds a whole sheet in memory, so its size is checked first."""

import re
import zipfile
import zlib
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from heapq import merge
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import IO, Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from app.core.errors import Fix, TooLarge
from app.core.settings import MIB, Limits
from app.formats.archive import open_zip
from app.formats.content import MalformedFile
from app.imports.errors import MappingRequired, NoRows, UnsupportedFormat
from app.imports.names import listed, plain, shown
from app.imports.options import ReadOptions
from app.imports.readers import table
from app.imports.readers.records import OPENING_ROWS, Record, Records, in_batches
from app.imports.readers.table import Header
from app.imports.readers.xlsx_cells import Doubts, doubtful_cells

_LINE = itemgetter(0)
_CELL_BYTES = 32
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,3})([0-9]{1,10})["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"<(?:[\w.-]+:)?si[\s/>]")
_SHARING_CELL = re.compile(
    rb"""t\s*=\s*["']s["'](?:[^<>]{0,200}>\s*<(?:\w+:)?v>([0-9]{1,9})</[\w:]+>\s*</)?"""
)


def read(file: IO[bytes], options: ReadOptions, limits: Limits) -> Records:
    with _damage_named():
        _require_small(file, limits.max_xlsx_bytes)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            name, header = _choose_sheet(workbook, options)
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    last_line = sheet.end[0] + 1 if sheet.end else 1
    line = 0

    def rows() -> Iterator[Record]:
        nonlocal line
        for line, cells in _rows(sheet, doubtful_cells(file, name)):
            if line > header.line:
                yield line, cells

    return Records(
        "xlsx",
        header.names,
        in_batches(table.fitted(rows(), header, options), lambda: 0),
        lambda: line / last_line,
        sheet=name,
        header_line=header.line or None,
    )


def _choose_sheet(workbook: CalamineWorkbook, options: ReadOptions) -> tuple[str, Header]:
    found, guesses = [], []
    for name in _sheet_names(workbook, options.sheet):
        rows = _rows(workbook.get_sheet_by_name(name, load_merged_cells=False), iter(()))
        if opening := list(islice(rows, OPENING_ROWS)):
            header = table.find_header(opening, options) if options.header else None
            if header or not options.header:
                found.append((name, header or table.numbered(opening)))
            guesses.append((name, table.likeliest_header(opening)))
    if len(found) > 1:
        names = [name for name, _ in found]
        raise _choice_of(names, f"The sheets {listed(names)} could each be imported.")
    hidden = [name for name, is_visible in _sheets(workbook).items() if not is_visible]
    if not guesses and hidden and not options.sheet:
        raise _choice_of(hidden, f"Only the hidden sheets {listed(hidden)} could hold rows.")
    if not guesses:
        raise NoRows("The sheet is empty. Check that this is the right file.")
    return found[0] if found else max(guesses, key=lambda guess: len(guess[1].names))


def _sheets(workbook: CalamineWorkbook) -> dict[str, bool]:
    """Whether each sheet is visible, by name."""
    sheets = (one for one in workbook.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet)
    return {one.name: one.visible == SheetVisibleEnum.Visible for one in sheets}


def _sheet_names(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = _sheets(workbook)
    if not wanted:
        return [name for name, is_visible in sheets.items() if is_visible]
    if wanted in sheets:
        return [wanted]
    if matching := [name for name in sheets if plain(name) == plain(wanted)]:
        return matching
    raise _choice_of(list(sheets), f"No sheet is named {listed([wanted])}, only {listed(sheets)}.")


def _choice_of(sheets: list[str], cause: str) -> MappingRequired:
    names = list(map(shown, sheets))
    fixes = [Fix(f"To read {listed([name])}", {"sheet": name}) for name in names[:12]]
    return MappingRequired(cause, [{"sheets": names}], fixes=fixes)


def _rows(sheet: CalamineSheet, doubts: Iterator[tuple[int, Doubts]]) -> Iterator[Record]:
    """The rows that are not empty, with column A first wherever the table starts."""
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]
    stored: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    both: Iterable[tuple[int, Any]] = merge(enumerate(stored, 1), doubts, key=_LINE)
    with _damage_named():
        for line, parts in groupby(both, _LINE):
            cells = list(margin)
            for _, part in parts:
                cells = cells + part if isinstance(part, list) else part.applied_to(cells)
            if any(not isinstance(cell, str) or cell.strip() for cell in cells):
                yield line, [_whole(cell) for cell in cells]


def _whole(cell: Any) -> Any:
    """A sheet keeps every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e15 else cell


def _require_small(file: IO[bytes], limit: int) -> None:
    with open_zip(file) as archive:
        if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
            raise UnsupportedFormat(
                "This zip archive is not an xlsx workbook. Unpack it and import the files inside; "
                "if it is another kind of spreadsheet, save it as xlsx or CSV."
            )
        parts = [one for one in archive.infolist() if "/media/" not in one.filename]
        if sum(part.file_size for part in parts) > limit:
            raise TooLarge(
                f"The workbook unpacks to more than the limit of {limit:,} bytes. "
                "Save the sheet as CSV, or raise FEEDLINE_MAX_XLSX_BYTES."
            )
        for part in parts:
            # zipfile would fail on these with an OSError, which is taken for a passing fault.
            if part.header_offset < 0 or part.compress_type not in _COMPRESSIONS:
                raise zipfile.BadZipFile
            with archive.open(part) as content:
                _require_compact(content, limit // _CELL_BYTES)
        sizes = _shared_sizes(archive, parts)
        longest = max(sizes, default=0)
        for part in parts:
            _require_few_copies(archive.read(part), sizes, longest, limit)


def _shared_sizes(archive: zipfile.ZipFile, parts: list[zipfile.ZipInfo]) -> Sequence[int]:
    """The bytes of each text that cells refer to by number."""
    tables = (part for part in parts if part.filename.lower().endswith("sharedstrings.xml"))
    texts = b"".join(map(archive.read, tables))
    starts = chain((found.start() for found in _SHARED_TEXT.finditer(texts)), [len(texts)])
    return array("Q", (end - start for start, end in pairwise(starts)))


def _require_few_copies(part: bytes, sizes: Sequence[int], longest: int, limit: int) -> None:
    """calamine copies a shared text into each cell. One written oddly counts as the longest."""
    numbers = (int(cell[1] or len(sizes)) for cell in _SHARING_CELL.finditer(part))
    if sum(sizes[number] if number < len(sizes) else longest for number in numbers) > limit:
        raise TooLarge(
            f"With each repeat counted, a sheet's texts pass the limit of {limit:,} bytes. "
            "Save the sheet as CSV, or raise FEEDLINE_MAX_XLSX_BYTES."
        )


def _require_compact(part: IO[bytes], max_cells: int) -> None:
    """calamine allocates every cell up to the farthest, so one stray value can exhaust memory."""
    column, row, tail = b"A", 0, b""
    while block := part.read(MIB):
        if cells := _FILLED_CELL.findall(tail + block):
            columns, rows = zip(*cells, strict=True)
            column = max({column, *columns}, key=lambda letters: (len(letters), letters))
            row = max(row, *map(int, rows))
        tail = block[-1000:]
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(column[::-1]))
    if width * row > max_cells:
        raise TooLarge(
            f"A sheet reaches column {column.decode()} and row {row:,}, past the limit of "
            f"{max_cells:,} cells. Clear any stray cells, save the sheet as CSV, "
            "or raise FEEDLINE_MAX_XLSX_BYTES."
        )


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        SyntaxError,
        LookupError,
    ):
        raise MalformedFile(
            "The workbook is damaged or cut short. Open it and save it again, as xlsx or CSV."
        ) from None
