"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from app.core.errors import Fix
from app.formats.text import EmptyLines, RecordTooLarge, TextFile, utf8_size
from app.imports.errors import MalformedCsv, MappingRequired
from app.imports.options import ReadOptions
from app.imports.readers import table
from app.imports.readers.records import OPENING_ROWS, Record, Records, in_batches
from app.imports.readers.table import Header

DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}

# The record limit bounds a field. The module's own limit would refuse a long passage.
csv.field_size_limit(2**31 - 1)

Openings = dict[str, list[Record]]


def read(text: TextFile, options: ReadOptions) -> Records:
    given = options.delimiter or ("\t" if options.format == "tsv" else None)
    openings = {one: _opening(text, one, options) for one in given or DELIMITERS}
    delimiter, header = _headed(openings, options) if options.header else _headless(openings)
    rows = _rows(text, delimiter, options, start=header.line or 1, strict=True)
    fitted = table.fitted(islice(rows, 1 if header.line else 0, None), header, options)
    return Records(
        "tsv" if delimiter == "\t" else "csv",
        header.names,
        in_batches(fitted, text.content.bytes_read),
        text.content.fraction,
        encoding=text.encoding,
        compression=text.content.compression,
        delimiter=delimiter,
        header_line=header.line or None,
    )


def _opening(text: TextFile, delimiter: str, options: ReadOptions) -> list[Record]:
    """The first rows, read leniently: the delimiter is on trial, and a title can hold anything."""
    rows: list[Record] = []
    cells = 0
    try:
        for row in islice(_rows(text, delimiter, options, start=1, strict=False), OPENING_ROWS):
            rows.append(row)
            if (cells := cells + len(row[1])) > 100_000:
                break
    except RecordTooLarge:
        if not rows:
            raise
    return rows


def _headed(openings: Openings, options: ReadOptions) -> tuple[str, Header]:
    headers = {one: table.find_header(rows, options) for one, rows in openings.items()}
    if found := [(one, header) for one, header in headers.items() if header]:
        return min(found, key=lambda item: (item[1].line, -len(item[1].names)))
    guesses = [(one, table.likeliest_header(rows)) for one, rows in openings.items()]
    return max(guesses, key=lambda item: _fit(openings[item[0]]))


def _fit(rows: list[Record]) -> tuple[int, int]:
    """How well a delimiter splits the rows: how many have the usual width, and that width."""
    widths = [len(cells) for _, cells in rows if len(cells) > 1]
    usual = table.commonest(widths) if widths else 0
    return len(widths) + widths.count(usual), usual


def _headless(openings: Openings) -> tuple[str, Header]:
    fitting = [one for one, rows in openings.items() if _is_even(rows)]
    if len(openings) == 1 or not any(openings.values()):
        fitting = list(openings)[:1]
    if len(fitting) != 1:
        names = " and ".join("tab" if one == "\t" else repr(one) for one in fitting)
        cause = f"{names} each give" if fitting else "None of , ; tab and | gives"
        raise MappingRequired(
            f"{cause} the opening rows equal width.",
            fixes=[
                Fix(f"If {name} separate the columns", {"delimiter": "tab" if one == "\t" else one})
                for one, name in DELIMITERS.items()
                if one in fitting or (not fitting and _fit(openings[one])[0])
            ],
        )
    return fitting[0], table.numbered(openings[fitting[0]])


def _is_even(rows: list[Record]) -> bool:
    widths = {len(cells) for _, cells in rows}
    return len(widths) == 1 and widths != {1}


def _rows(
    text: TextFile, delimiter: str, options: ReadOptions, *, start: int, strict: bool
) -> Iterator[Record]:
    """The rows from line `start` on, without the empty ones."""
    limit = text.limits.max_record_bytes
    line, empty = start, EmptyLines()
    doubts_quotes = strict and options.quoting is None

    def bounded_lines() -> Iterator[str]:
        """Counting bytes means encoding, which a row of one short line is spared."""
        room, row = limit, line
        for piece in islice(text.lines(), start - 1, None):
            if 4 * len(piece) > room and utf8_size(piece) > room:
                raise RecordTooLarge.at(f"The row that starts on line {line:,}", limit)
            yield piece
            room, row = room - utf8_size(piece) if line == row else limit, line

    reader = csv.reader(
        bounded_lines(),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if options.quoting == "none" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
    try:
        for cells in reader:
            end = start + reader.line_num
            if end - line > 1 and doubts_quotes and _swallows_rows(cells, delimiter):
                raise _swallowed(line, end - 1)
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            else:
                empty.skip(line)
            line = end
    except csv.Error as error:
        raise _malformed(line, error, _quotes_are_text(text, delimiter, start)) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether each line of a quoted cell would be a whole row, if its quotes were only text."""
    for at, cell in enumerate(cells):
        if delimiter not in cell or '"' in cell:  # a doubled quote shows a writer that quotes
            continue
        first, *others = filter(str.strip, re.split("\r\n?|\n", f"x{cell}"))
        widths = [len(cells) - at, *[len(cells)] * (len(others) - 1), at + 1]
        if not others or [one.count(delimiter) + 1 for one in (first, *others)] != widths:
            continue
        if delimiter == "\t":
            return not all(one.startswith("\t") for one in others)
        # In prose a comma is followed by a space, or stands in a number.
        is_prose = re.search(rf"{re.escape(delimiter)}(\s|$)|\d[,;]\d+\b(?! ?\w)", cell)
        return not is_prose and (len(others) > 1 or bool(re.search(r" \d+$", cell[-20:])))
    return False


def _swallowed(first: int, last: int) -> MappingRequired:
    return MappingRequired(
        f"A double quote on line {first:,} is closed only on line {last:,}, and each line between "
        "them looks like a row of its own.",
        [{"line": first}],
        fixes=[
            Fix("If quotes in this file are ordinary text", {"quoting": "none"}),
            Fix("If those lines are one cell", {"quoting": "standard"}),
        ],
    )


def _quotes_are_text(text: TextFile, delimiter: str, start: int) -> bool:
    """Whether the opening lines are rows without their quotes, and few cells are enclosed."""
    lines = (line for line in islice(text.lines(), start - 1, start + 1000) if line.strip())
    widths, enclosed = [], 0
    for line in lines:
        cells = line.rstrip("\r\n").split(delimiter, 1000)
        widths.append(len(cells))
        enclosed += any(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    uneven = len(widths) - widths.count(widths[0])
    return 4 * enclosed < len(widths) and uneven <= (len(widths) // 10 if delimiter == "\t" else 0)


def _malformed(line: int, error: csv.Error, quotes_are_text: bool) -> MalformedCsv:
    unclosed = "unexpected end of data" in str(error)
    cause = "is never closed" if unclosed else "has text after its closing quote"
    fix = Fix("If quotes in this file are ordinary text", {"quoting": "none"})
    return MalformedCsv(
        f"A quoted cell in the row that starts on line {line} {cause}. Close it, and double any "
        'quote inside ("").',
        [{"line": line}],
        fixes=[fix] if quotes_are_text else [],
    )
