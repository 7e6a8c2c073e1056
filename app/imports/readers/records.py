"""What every reader hands to the mapping."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from app.imports.options import Format
from app.jobs.rejects import Reject

OPENING_ROWS = 20

# The line on which the record starts, and one cell for each column.
Record = tuple[int, Sequence[Any]]


@dataclass(frozen=True)
class Records:
    """An open file. JSON has no header, so there `columns` grows as records bring new keys."""

    format: Format
    columns: list[str]
    items: Iterator[Record | Reject]
    fraction: Callable[[], float]
    encoding: str | None = None
    compression: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int | None = None
