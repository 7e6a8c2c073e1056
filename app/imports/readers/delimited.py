"""CSV, TSV and their kin."""

import csv
from collections.abc import Iterator
from itertools import islice

from app.formats.text import EmptyLines, RecordTooLarge, TextFile, utf8_size
from app.imports.errors import MalformedCsv, MappingRequired
from app.imports.options import ReadOptions
from app.imports.readers import table
from app.imports.readers.records import OPENING_ROWS, Record, Records
from app.imports.readers.table import Header

DELIMITERS = ",;\t|"

# The record limit bounds a field. The module's own limit would refuse a long passage.
csv.field_size_limit(2**31 - 1)

Openings = dict[str, list[Record]]


def read(text: TextFile, options: ReadOptions) -> Records:
    given = options.delimiter or ("\t" if options.format == "tsv" else None)
    openings = {one: _opening(text, one, options) for one in given or DELIMITERS}
    delimiter, header = _headed(openings, options) if options.header else _headless(openings)
    rows = _rows(text, delimiter, options, start=header.line or 1, strict=True)
    return Records(
        "tsv" if delimiter == "\t" else "csv",
        header.names,
        table.fitted(islice(rows, 1 if header.line else 0, None), header, options),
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
    return max(guesses, key=lambda item: (_is_even(openings[item[0]]), len(item[1].names)))


def _headless(openings: Openings) -> tuple[str, Header]:
    fitting = [one for one, rows in openings.items() if _is_even(rows)]
    if len(openings) == 1 or not any(openings.values()):
        fitting = list(openings)[:1]
    if len(fitting) != 1:
        names = " and ".join("tab" if one == "\t" else repr(one) for one in fitting)
        cause = f"{names} each give" if fitting else "None of , ; tab and | gives"
        raise MappingRequired(
            f"{cause} the opening rows equal width. Say which character separates the "
            "columns, such as delimiter=, or delimiter=tab."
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
    line, size, empty = start, 0, EmptyLines()

    def bounded_lines() -> Iterator[str]:
        nonlocal size
        for piece in islice(text.lines(), start - 1, None):
            size += utf8_size(piece)
            if size > limit:
                raise RecordTooLarge.at(f"The row that starts on line {line:,}", limit)
            yield piece

    reader = csv.reader(
        bounded_lines(),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if options.quoting == "none" else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=strict,
    )
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            else:
                empty.skip(line)
            line, size = start + reader.line_num, 0
    except csv.Error as error:
        raise _malformed(line, error) from None


def _malformed(line: int, error: csv.Error) -> MalformedCsv:
    unclosed = "unexpected end of data" in str(error)
    cause = "is never closed" if unclosed else "has text after its closing quote"
    return MalformedCsv(
        f"A quoted cell in the row that starts on line {line} {cause}. Close it and double any "
        'quote inside (""), or use quoting=none if quotes in this file are ordinary text.',
        [{"line": line}],
    )
