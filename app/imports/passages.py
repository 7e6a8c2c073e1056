"""Reads the passages of a corpus: those of a whole file, or those that come with its pairs.

A passage travels as a `PairRow` with an empty anchor, so previews and the spool take it as it is.
"""

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from app.core.errors import FeedlineError, Fix
from app.core.settings import Limits
from app.corpus.service import prepare_passage
from app.datasets.metadata import Packed, add_what_fits
from app.imports.errors import MappingRequired, NoRows, NotRelevant
from app.imports.mapping import Columns, Mapping, RowFilter
from app.imports.names import listed, shown
from app.imports.options import ReadOptions
from app.imports.readers.records import OPENING_ROWS, Record, Records, whole_record
from app.imports.reading import ColumnMapping, Layout, Reading, layout_of, open_records, padded
from app.imports.rows import Row, excerpt
from app.imports.values import as_text, metadata_of
from app.imports.verdicts import matching
from app.jobs.rejects import Reject

PASSAGE_NAMES = ("text", "passage", "content", "document")


class PairReading(Reading):
    """A file of pairs, after the passages of its corpus if it has one."""

    def rows(self, from_line: int = 1) -> Iterator[Row]:
        return chain(_bundled(self._records, self._limits), super().rows(from_line))


class PassageReading:
    """One pass over a file of passages. It is used as a `Reading` is."""

    def __init__(self, file: IO[bytes], options: ReadOptions, limits: Limits) -> None:
        self._options, self._limits = options, limits
        self.opening: list[Record] = []
        self._name: str | None = None
        # The readers find a header, or a nested record, by its anchor and positive. So each name
        # is tried as both.
        for name in [options.positive] if options.positive else PASSAGE_NAMES:
            as_pairs = options.model_copy(update={"anchor": [name], "positive": name})
            self._records = open_records(file, as_pairs, limits)
            self._first = [] if self._records.passages else next(self._records.batches).items
            if self._records.passages or Columns(self._records.columns, as_pairs).find(name):
                self._name = name
                break
        if self._records.passages and (options.where or options.label):
            raise MappingRequired(
                "The corpus of this layout is taken whole. To keep only some of its passages, "
                "import them as a file of their own."
            )

    def fraction(self) -> float:
        return min(self._records.fraction(), 1.0)

    def layout(self) -> Layout:
        columns = Columns(self._records.columns, self._options)
        if self._records.passages or len(columns.find(self._name or "")) != 1:
            return layout_of(self._records, None, [])
        mapping, names = self._map(columns), list(map(shown, columns.names))
        named = ColumnMapping(
            anchor=None,
            positive=names[mapping.positives[0]],
            negative=[],
            tags_column=None,
            label=self._options.label,
            where=list(map(shown, self._options.where)),
            metadata_column=[names[at] for at in mapping.metadata],
        )
        unused = [name for at, name in enumerate(names) if name and at not in mapping.used]
        return layout_of(self._records, named, unused)

    def rows(self, from_line: int = 1) -> Iterator[Row]:
        rows = _bundled(self._records, self._limits) if self._records.passages else self._own()
        if (first := next(rows, None)) is None:
            raise NoRows("The file has no rows to import. Check that it is the right file.")
        yield from (row for row in chain([first], rows) if row[0] >= from_line)

    def _own(self) -> Iterator[Row]:
        self.opening = [one for one in self._first if not isinstance(one, Reject)][:OPENING_ROWS]
        for batch in chain([self._first], (batch.items for batch in self._records.batches)):
            columns = Columns(self._records.columns, self._options)
            mapping = self._map(columns) if columns.names else None
            for item in (padded(one, len(columns.names)) for one in batch):
                if isinstance(item, Reject):
                    yield item
                else:
                    yield from self._expand(item, columns, mapping or self._map(columns))
        columns.require_named()

    def _map(self, columns: Columns) -> Mapping:
        options = self._options
        if not self._name:
            wanted = options.positive or ", ".join(PASSAGE_NAMES)
            raise columns.refusal(
                f"Found the columns {listed(columns.names)}, but none for the passage ({wanted}).",
                Fix("To choose from them", {"positive": "NAME"}, ["NAME"]),
            )

        def named(option: str, name: str) -> int | None:
            return columns.only(found, option) if (found := columns.find(name)) else None

        metadata = (named("metadata_column", name) for name in options.metadata_column)
        filters = [RowFilter(named("where", one.column), one) for one in options.conditions()]
        filters += [RowFilter(named("label", options.label), None)] if options.label else []
        passage = columns.only(columns.find(self._name), "positive")
        kept = tuple(at for at in metadata if at is not None)
        return Mapping((), (passage,), (), None, kept, tuple(filters))

    def _expand(self, record: Record, columns: Columns, mapping: Mapping) -> Iterator[Row]:
        """A row for the passage, or for each of a list of them."""
        line, cells = record
        try:
            texts, left_out = matching(cells, mapping, columns)
            metadata = metadata_of((shown(columns.names[at]), cells[at]) for at in mapping.metadata)
        except FeedlineError as error:
            whole = "" if isinstance(error, NotRelevant) else whole_record(columns.names, cells)
            yield Reject.of(line, error, excerpt(cells), whole)
            return
        yield from (Reject.of(line, error, excerpt([text])) for text, error in left_out)
        for text in texts or ([] if left_out else [""]):
            yield _row(line, text, metadata, self._limits)


def open_reading(
    file: IO[bytes], options: ReadOptions, limits: Limits
) -> PairReading | PassageReading:
    return (PassageReading if options.into == "corpus" else PairReading)(file, options, limits)


def _bundled(records: Records, limits: Limits) -> Iterator[Row]:
    """Nobody asked for these passages' metadata, so what does not fit rejects none of them."""
    for item in records.passages or ():
        if isinstance(item, Reject):
            yield item
        else:
            line, (text, metadata) = item
            yield _row(line, text, add_what_fits(None, metadata), limits)


def _row(line: int, text: Any, metadata: Packed, limits: Limits) -> Row:
    try:
        digest, stored = prepare_passage(as_text(text, "passage"), limits.max_text_chars)
    except FeedlineError as error:
        return Reject.of(line, error, excerpt([text]))
    return line, (digest, b"", stored, None), (), metadata
