"""The one way a file becomes rows. Preview, dry run and import all go through it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

from pydantic import BaseModel

from app.core.settings import Limits
from app.imports.columns import Columns, Mapping, shown
from app.imports.doubts import refuse_doubtful
from app.imports.errors import NoRows
from app.imports.options import Format, ReadOptions
from app.imports.readers.formats import open_records
from app.imports.readers.records import OPENING_ROWS, Record
from app.imports.rows import Row, expand
from app.jobs.rejects import Reject


class ColumnMapping(BaseModel):
    anchor: str
    positive: str
    negative: list[str]
    tags_column: str | None
    label: str | None


class Layout(BaseModel):
    """How a file was read."""

    format: Format
    compression: str | None
    encoding: str | None
    delimiter: str | None
    sheet: str | None
    header_line: int | None
    columns: list[str]
    mapping: ColumnMapping | None
    ignored_columns: list[str]

    def reads_like(self, other: "Layout") -> bool:
        """Whether both take their pairs from the same cells."""
        deciding = {"delimiter", "sheet", "header_line", "mapping"}
        return self.model_dump(include=deciding) == other.model_dump(include=deciding)


class Reading:
    """One pass over a seekable file. A fault of the whole file is raised as a `FeedlineError`."""

    def __init__(self, file: IO[bytes], options: ReadOptions, limits: Limits) -> None:
        self._options = options
        self._limits = limits
        self._records = open_records(file, options, limits)
        self._mapping: Mapping | None = None
        self._upcoming: list[Record | Reject] = []
        self.opening: list[Record] = []

    def fraction(self) -> float:
        return min(self._records.fraction(), 1.0)

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self._stretches())

    def layout(self) -> Layout:
        """What is known so far; complete once `rows` has ended."""
        records, mapping = self._records, self._mapping
        names = list(map(shown, records.columns))
        used = set(mapping.used() if mapping else range(len(names)))
        return Layout(
            format=records.format,
            compression=records.compression,
            encoding=records.encoding,
            delimiter=records.delimiter,
            sheet=records.sheet,
            header_line=records.header_line,
            columns=names,
            mapping=_by_name(mapping, names) if mapping else None,
            ignored_columns=[name for at, name in enumerate(names) if name and at not in used],
        )

    def _stretches(self) -> Iterator[Iterator[Row]]:
        """Runs of rows under one mapping. A table is one run; a new JSON key starts another."""
        records = self._records
        has_header = bool(records.columns)
        rejected = False
        for item in records.items:
            if has_header or not isinstance(item, Reject):
                self._upcoming = [item]
                break
            rejected = True
            yield iter([item])
        while self._upcoming:
            items = self._look_ahead()
            mapping = self._map(items)
            if has_header:
                self._columns().require_named()
            run: Iterator[Record | Reject] = chain(items, records.items)
            run = run if has_header else self._while_same_columns(run)
            yield expand(run, mapping, self._options, self._limits)
        if self._mapping or has_header:
            self._columns().mapping()
            self._columns().require_named()
        if not (self._mapping or rejected):
            raise NoRows("The file has no rows to import. Check that it is the right file.")

    def _look_ahead(self) -> list[Record | Reject]:
        items = [*self._upcoming, *islice(self._records.items, OPENING_ROWS - 1)]
        self._upcoming = []
        width = len(self._records.columns)
        return [one if isinstance(one, Reject) else _padded(one, width) for one in items]

    def _map(self, items: list[Record | Reject]) -> Mapping:
        sample = [item for item in items if not isinstance(item, Reject)]
        self.opening = self.opening or sample
        columns = self._columns()
        mapping = columns.mapping()
        if self._mapping:
            mapping = mapping._replace(anchor=self._mapping.anchor, positive=self._mapping.positive)
        cells = [_padded(record, len(columns.names))[1] for record in self.opening + sample]
        refuse_doubtful(columns, mapping, cells, self._options)
        self._mapping = mapping
        return mapping

    def _while_same_columns(self, items: Iterator[Record | Reject]) -> Iterator[Record | Reject]:
        columns = self._records.columns
        width = len(columns)
        for item in items:
            if len(columns) > width:
                self._upcoming = [item]
                return
            yield item

    def _columns(self) -> Columns:
        return Columns(self._records.columns, self._options)


def _padded(record: Record, width: int) -> tuple[int, Sequence[Any]]:
    line, cells = record
    return line, [*cells, *[None] * (width - len(cells))]


def _by_name(mapping: Mapping, names: list[str]) -> ColumnMapping:
    return ColumnMapping(
        anchor=names[mapping.anchor],
        positive=names[mapping.positive],
        negative=[names[at] for at in mapping.negatives],
        tags_column=None if mapping.tags is None else names[mapping.tags],
        label=None if mapping.label is None else names[mapping.label],
    )
