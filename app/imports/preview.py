"""The first rows of a file, as an import would read them."""

from itertools import islice
from typing import IO

from app.core.schemas import ErrorOut
from app.core.settings import Limits
from app.datasets.metadata import unpack_metadata
from app.imports.errors import MappingRequired
from app.imports.names import shown
from app.imports.options import PreviewQuery
from app.imports.passages import open_reading
from app.imports.readers.records import Record
from app.imports.rows import Row
from app.imports.schemas import Preview, PreviewRow, RawRow
from app.imports.values import display
from app.jobs.rejects import Reject, advice_of

PREVIEW_ROWS = 20


def preview(file: IO[bytes], options: PreviewQuery, limits: Limits) -> Preview:
    """Raises what would fail the import, unless there are columns to choose a mapping from."""
    reading = open_reading(file, options, limits)
    try:
        found = reading.rows(options.from_line)
        if options.into == "pairs":  # a corpus that comes with them would fill the preview
            found = (row for row in found if isinstance(row, Reject) or row[1][1])
        rows, error = list(map(_row, islice(found, PREVIEW_ROWS))), None
    except MappingRequired as refusal:
        rows, error = [], ErrorOut(**refusal.body())
    return Preview(
        **dict(reading.layout()),
        rows=rows,
        raw_rows=list(map(_raw_row, reading.opening)),
        fraction_read=reading.fraction(),
        error=error,
    )


def _row(row: Row) -> PreviewRow:
    if isinstance(row, Reject):
        return PreviewRow(
            line=row.line,
            error=row.error,
            message=row.message,
            excerpt=row.excerpt,
            **advice_of(row.advice),
        )
    line, texts, tags, metadata = row
    anchor, positive, negative = (text.decode() if text else None for text in texts[1:])
    return PreviewRow(
        line=line,
        anchor=anchor,
        positive=positive,
        negative=negative,
        tags=list(tags),
        metadata=unpack_metadata(metadata),
    )


def _raw_row(record: Record) -> RawRow:
    line, cells = record
    return RawRow(line=line, cells=[shown(display(cell)) for cell in cells])
