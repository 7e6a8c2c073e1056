"""What every reader hands to the mapping: columns, and records in batches."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from app.core.errors import FeedlineError
from app.imports.options import FoundFormat
from app.imports.values import Unreadable, display
from app.jobs.rejects import Reject

T = TypeVar("T")

OPENING_ROWS = 20
_BATCH_RECORDS = 1000
_BATCH_BYTES = 1 << 18

# The line on which the record starts, and one cell for each column.
Record = tuple[int, Sequence[Any]]


class ReadBatch(NamedTuple, Generic[T]):
    items: list[T]
    is_last: bool


@dataclass(frozen=True)
class Records:
    """An open file. JSON has no header, so there `columns` grows as batches bring new keys."""

    format: FoundFormat
    columns: list[str]
    batches: Iterator[ReadBatch[Record | Reject]]
    fraction: Callable[[], float]
    encoding: str | None = None
    compression: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    # The corpus that comes with the pairs, as texts and their metadata. Read it before `batches`.
    passages: Iterator[Record | Reject] | None = None

    @property
    def is_table(self) -> bool:
        """Whether its cells are only texts and numbers, under a row that may be a header."""
        return self.format in ("csv", "tsv", "xlsx")


def in_batches(items: Iterator[T], bytes_read: Callable[[], int]) -> Iterator[ReadBatch[T]]:
    """Batches of bounded size. A fault past the opening rows is raised after the rows before it."""
    least = OPENING_ROWS
    while True:
        batch: list[T] = []
        full = bytes_read() + _BATCH_BYTES
        try:
            while len(batch) < _BATCH_RECORDS and (len(batch) < least or bytes_read() < full):
                before = len(batch)
                batch.extend(islice(items, 10))
                if len(batch) < before + 10:
                    yield ReadBatch(batch, is_last=True)
                    return
        except FeedlineError:
            if len(batch) >= least:
                yield ReadBatch(batch, is_last=False)
            raise
        yield ReadBatch(batch, is_last=False)
        least = 1


def whole_record(names: Sequence[str], cells: Sequence[Any]) -> str:
    """A line of JSON that is read as this record is, with the same options for its columns."""
    counts = Counter(names)
    objects = {name for name, cell in zip(names, cells, strict=False) if type(cell) in (list, dict)}
    fields = {
        name if name.strip() and counts[name] == 1 else str(position): cell
        for position, (name, cell) in enumerate(zip(names, cells, strict=False), 1)
        if cell is not None and not ("." in name and name.partition(".")[0] in objects)
    }
    return as_json(fields)


def as_json(value: Any) -> str:
    """What JSON has no type for becomes an object, which is rejected again until it is mended."""

    def stand_in(cell: Any) -> Any:
        is_chat = isinstance(cell, Unreadable) and type(cell.value) is list
        return cell.value if is_chat else {"not_text": display(cell)}

    return json.dumps(value, ensure_ascii=False, default=stand_in, skipkeys=True)
