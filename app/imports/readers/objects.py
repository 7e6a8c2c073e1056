"""What JSON and Parquet share: objects as rows, under a header that grows with their keys."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from app.core.errors import FeedlineError, TooLarge
from app.imports.errors import MappingRequired, NotAnObject
from app.imports.mapping import Columns, by_position
from app.imports.names import listed
from app.imports.options import ReadOptions
from app.imports.readers.nesting import Nesting
from app.imports.readers.records import ReadBatch, Record, as_json, in_batches
from app.imports.values import display
from app.jobs.rejects import Reject

MAX_KEYS = 1000

# A record's line, and what `Nesting.fields` gives for it.
Objects = Iterator[tuple[int, Any] | Reject]


class ObjectRows:
    def __init__(self, nesting: Nesting, options: ReadOptions) -> None:
        self.columns: list[str] = []
        self._known: set[str] = set()
        self._nesting, self._options = nesting, options
        self._array_header: list[str] | None = None

    def batches(
        self, objects: Objects, bytes_read: Callable[[], int]
    ) -> Iterator[ReadBatch[Record | Reject]]:
        """A record has a cell for each column that was known when it was read."""
        known, columns = self._known, self.columns
        for number, (batch, is_last) in enumerate(in_batches(objects, bytes_read)):
            if number == 0 and self._options.header:
                self._take_array_header(batch)
            rows: list[Record | Reject] = []
            for item in batch:
                if type(item) is Reject:
                    rows.append(item)
                    continue
                line, value = item  # type: ignore[misc, unused-ignore]
                if type(value) is not dict and isinstance(
                    value := self._other(line, value), Reject
                ):
                    rows.append(value)
                    continue
                if not known.issuperset(value):
                    self._add_columns(line, value)
                rows.append((line, [*map(value.get, columns)]))
            yield ReadBatch(rows, is_last)

    def _take_array_header(self, batch: list[tuple[int, Any] | Reject]) -> None:
        """A file of arrays is a table, whose first row may be its header."""
        values = [item[1] for item in batch if not isinstance(item, Reject)]
        if not values or not all(type(value) is list and len(value) > 1 for value in values):
            return
        names = list(map(display, values[0]))
        if not Columns(names, self._options).is_header():
            raise MappingRequired(
                "The records are arrays, so their columns have no names.",
                fixes=by_position("To take them by position", len(names)),
            )
        if twins := [name for name, count in Counter(names).items() if count > 1 and name.strip()]:
            raise MappingRequired(f"The first array has {listed(twins)} twice. Rename one of them.")
        self._array_header = names
        batch.remove(next(item for item in batch if not isinstance(item, Reject)))

    def _other(self, line: int, value: Any) -> dict[str, Any] | Reject:
        if isinstance(value, FeedlineError):
            return Reject.of(line, value, "")
        if type(value) is list and not self._options.header:
            return {str(position): cell for position, cell in enumerate(value, 1)}
        if type(value) is list and self._array_header and len(value) <= len(self._array_header):
            return dict(zip(self._array_header, value, strict=False))
        error = NotAnObject('A record must be an object, like {"anchor": …, "positive": …}.')
        return Reject.of(line, error, display(value), as_json(value))

    def _add_columns(self, line: int, fields: dict[str, Any]) -> None:
        for name in fields:
            # The keys of an inner object may be ids, of which there is no end.
            is_spare = "." in name and len(self.columns) >= MAX_KEYS // 2
            if name not in self._known and not (is_spare and not self._nesting.is_wanted(name)):
                self.columns.append(name)
                self._known.add(name)
            if len(self.columns) > MAX_KEYS:
                raise TooLarge(
                    f"By record {line:,} the file has used more than the limit of {MAX_KEYS:,} "
                    "different keys. Give each pair an object of its own, with the same keys."
                )
