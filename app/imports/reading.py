"""The one way a file becomes rows. Preview, dry run and import all go through it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from typing import IO

from pydantic import BaseModel, Field

from app.core.settings import Limits
from app.formats.content import BLOCK, Content
from app.formats.json import sniff
from app.formats.text import TextFile
from app.imports import checks
from app.imports.errors import MappingRequired, NoRows, UnsupportedFormat
from app.imports.mapping import Cells, Columns, Mapping, choose, no_header
from app.imports.names import shown
from app.imports.options import Format, FoundFormat, ReadOptions
from app.imports.readers import delimited, json, parquet, qrels, xlsx
from app.imports.readers.records import OPENING_ROWS, Record, Records
from app.imports.rows import Row, expand, reshape
from app.imports.values import passages
from app.imports.verdicts import VerdictCheck
from app.jobs.rejects import Reject

_BINARY_READERS = {"parquet": parquet.read, "xlsx": xlsx.read}
_BINARY: dict[bytes, Format] = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx"}
_UNPACK = "Unpack it first; only gzip around CSV or JSON is read as it is."
_TABLE = "Import a table of pairs: CSV, JSON, Parquet or xlsx."
_UNSUPPORTED: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an .xls or password-protected workbook. Save it as plain xlsx or CSV.",
    b"%PDF-": f"a PDF. {_TABLE}",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): f"an image. {_TABLE}",
    (b"<!DOCTYPE html", b"<!doctype html", b"<html"): f"a web page. {_TABLE}",
    b"<?xml ": f"an XML document. {_TABLE}",
    b"SQLite format 3\0": "an SQLite database. Export its table as CSV.",
    b"ARROW1\0": "an Arrow file. Save it as Parquet.",
    b"\xff\xff\xff\xff": "an Arrow stream. Save it as Parquet.",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the data itself with `git lfs pull`.",
    b"\x1f\x8b": f"compressed twice. {_UNPACK}",
    b"\x28\xb5\x2f\xfd": f"compressed with zstd. {_UNPACK}",
    b"\xfd7zXZ\0": f"compressed with xz. {_UNPACK}",
    b"BZh91AY": f"compressed with bzip2. {_UNPACK}",
    b"7z\xbc\xaf": f"a 7z archive. {_UNPACK}",
}
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\r\f\x1b"))


class ColumnMapping(BaseModel):
    anchor: str | None = Field(description="Null for passages, whose column is `positive`.")
    joined_to_anchor: list[str] = Field([], description="Each follows after a blank line.")
    positive: str
    more_positives: list[str] = []
    negative: list[str]
    tags_column: str | None
    label: str | None
    where: list[str] = []
    metadata_column: list[str] = []


class Layout(BaseModel):
    """How a file was read."""

    format: FoundFormat
    compression: str | None
    encoding: str | None
    delimiter: str | None
    sheet: str | None
    header_line: int | None
    columns: list[str]
    mapping: ColumnMapping | None
    ignored_columns: list[str]

    @property
    def has_corpus(self) -> bool:
        return self.format in ("beir", "llamaindex")

    def reads_like(self, other: "Layout") -> bool:
        """Whether both take their pairs from the same cells."""
        deciding = {"delimiter", "sheet", "header_line", "mapping"}
        return self.model_dump(include=deciding) == other.model_dump(include=deciding)


def layout_of(records: Records, mapping: ColumnMapping | None, ignored: list[str]) -> Layout:
    return Layout(
        format=records.format,
        compression=records.compression,
        encoding=records.encoding,
        delimiter=records.delimiter,
        sheet=records.sheet,
        header_line=records.header_line,
        columns=list(map(shown, records.columns)),
        mapping=mapping,
        ignored_columns=ignored,
    )


def open_records(file: IO[bytes], options: ReadOptions, limits: Limits) -> Records:
    """Opens the file with the reader of the format that its content shows."""
    content = Content(file, limits)
    head = content.open().read(BLOCK)
    format = options.format or _binary_format(head)
    if format in _BINARY_READERS:
        if content.compression:
            raise UnsupportedFormat(f"This is {format} inside gzip. {_UNPACK}")
        beir = None if options.format or format != "xlsx" else qrels.read_beir(file, limits)
        return beir or _BINARY_READERS[format](file, options, limits)
    text = TextFile(file, limits, options.encoding)
    if not format and text.encoding == "utf-8" and _is_binary(head):
        raise UnsupportedFormat(
            f"This is a binary file of a kind that Feedline does not read. {_TABLE}"
        )
    format = format or (None if options.delimiter else sniff(text))
    if format == "json" or format == "jsonl":
        return qrels.read_llamaindex(text) or json.read(text, options, format)
    return delimited.read(text, options)


def _binary_format(head: bytes) -> Format | None:
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        raise UnsupportedFormat(f"This is a tar archive. {_UNPACK}")
    for signature, what in _UNSUPPORTED.items():
        if head.lstrip(b"\r\n").startswith(signature):
            raise UnsupportedFormat(f"This is {what}")
    return next((format for mark, format in _BINARY.items() if head.startswith(mark)), None)


def _is_binary(head: bytes) -> bool:
    """Text has next to no control bytes, but for the NULs beside the letters of UTF-16."""
    start = head[:1024]
    if any(not start[:8][side::2].strip(b"\0") for side in (0, 1)):
        return False
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    return controls > max(3, len(start) // 20)


class Reading:
    """One pass over a seekable file. A fault of the whole file is raised as a `FeedlineError`."""

    def __init__(self, file: IO[bytes], options: ReadOptions, limits: Limits) -> None:
        self._options, self._limits = options, limits
        self._records = open_records(file, options, limits)
        self._columns = Columns([], options)
        self._mapping: Mapping | None = None
        self._verdicts = VerdictCheck()
        self._filled: set[int] = set()  # the columns of texts that have had a value
        self._pairing_is_settled = self._records.is_table and options.lists != "parse"
        self.opening: list[Record] = []  # the first records that were asked for

    def fraction(self) -> float:
        return min(self._records.fraction(), 1.0)

    def rows(self, from_line: int = 1) -> Iterator[Row]:
        """The records before `from_line` are checked, and give no rows."""
        return chain.from_iterable(self._batches(from_line))

    def layout(self) -> Layout:
        """What is known so far; complete once `rows` has ended."""
        records, mapping = self._records, self._mapping
        names = list(map(shown, records.columns))
        if mapping is None:
            return layout_of(records, None, [])
        return layout_of(records, _by_name(mapping, names, self._options), _unused(mapping, names))

    def _batches(self, from_line: int) -> Iterator[Iterator[Row]]:
        has_rows = False
        for number, (batch, is_last) in enumerate(self._records.batches):
            has_rows = has_rows or bool(batch)
            try:
                items = self._checked(batch, from_line, is_last=is_last)
            except MappingRequired as refusal:
                if number and batch:
                    refusal.details[0]["line"] = batch[0][0]
                raise
            if from_line > 1:
                items = [item for item in items if item[0] >= from_line]
            if self._mapping:
                yield expand(items, self._columns, self._mapping, self._limits)
            else:
                yield (item for item in items if isinstance(item, Reject))
        if not has_rows:
            raise NoRows("The file has no rows to import. Check that it is the right file.")

    def _checked(
        self, batch: Sequence[Record | Reject], from_line: int, *, is_last: bool
    ) -> Sequence[Record | Reject]:
        """Maps any new columns, and refuses the file if this batch puts a column in doubt."""
        records, is_first = self._records, self._mapping is None
        unpadded = _cells(batch)
        has_new_columns = len(records.columns) > len(self._columns.names)
        if has_new_columns:
            self._columns = Columns(records.columns, self._options)
            batch = [padded(item, len(records.columns)) for item in batch]
        if not self.opening:
            asked = (one for one in batch if not isinstance(one, Reject) and one[0] >= from_line)
            self.opening = list(asked)[:OPENING_ROWS]
        if has_new_columns or (is_first and unpadded):
            self._map(unpadded, _cells(batch))
        if not (mapping := self._mapping):
            return batch
        columns = self._columns
        if is_last or (has_new_columns and records.is_table):
            columns.require_named()
        if records.passages:  # the layout says what each column is
            return batch
        items = reshape(batch, columns, mapping)
        rows = unpadded if items is batch and not has_new_columns else _cells(items)
        checks.refuse_spelled_lists(columns, mapping, rows, is_table=records.is_table)
        if not self._pairing_is_settled:
            self._pairing_is_settled = checks.refuse_parallel_lists(columns, mapping, rows)
        # A column is judged by its first values, however late they come.
        empty = set(mapping.texts) - self._filled
        filled = {at for at in empty if any(map(passages, filter(None, map(itemgetter(at), rows))))}
        self._filled |= filled
        if is_first or filled:
            checks.refuse_codes(columns, mapping, rows)
        checks.refuse_left_out(columns, mapping, rows)
        self._verdicts.see(rows, is_last=is_last)
        return items

    def _map(self, unpadded: list[Cells], rows: list[Cells]) -> None:
        columns = self._columns
        if not columns.is_header():
            checks.refuse_multiple_choice(columns, rows, None)
            raise no_header(columns, rows, is_table=self._records.is_table)
        opening_width = max(map(len, unpadded[:OPENING_ROWS]), default=len(columns.names))
        self._mapping = choose(columns, rows, opening_width, self._mapping)
        self._verdicts.remap(columns, self._mapping)


def _cells(items: Sequence[Record | Reject]) -> list[Cells]:
    return [item[1] for item in items if type(item) is tuple]


def padded(item: Record | Reject, width: int) -> Record | Reject:
    if isinstance(item, Reject) or len(item[1]) == width:
        return item
    return item[0], [*item[1], *[None] * (width - len(item[1]))]


def _by_name(mapping: Mapping, names: list[str], options: ReadOptions) -> ColumnMapping:
    anchor, *joined = (names[at] for at in mapping.anchors)
    positive, *more = (names[at] for at in mapping.positives)
    label = next((at for at, condition in mapping.filters if not condition), None)
    return ColumnMapping(
        anchor=anchor,
        joined_to_anchor=joined,
        positive=positive,
        more_positives=more,
        negative=[names[at] for at in mapping.negatives],
        tags_column=None if mapping.tags is None else names[mapping.tags],
        label=None if label is None else names[label],
        where=list(map(shown, options.where)),
        metadata_column=[names[at] for at in mapping.metadata],
    )


def _unused(mapping: Mapping, names: list[str]) -> list[str]:
    """An object is listed in place of its fields, unless one of them is used."""
    positions = mapping.used
    used = {names[at] for at in positions}
    opened = {name.rpartition(".")[0] for name in used} - used
    closed = set(names) - opened - {""}
    return [
        name
        for at, name in enumerate(names)
        if name and at not in positions and name not in opened
        if name.rpartition(".")[0] not in closed
    ]
