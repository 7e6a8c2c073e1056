"""Writes a table as JSON Lines, CSV or Parquet, a few megabytes at a time at most."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import orjson

from app.core.settings import MIB
from app.db.tables import Json
from app.formats.spreadsheets import spreadsheet_csv

PIECE_BYTES = MIB // 4
ROW_GROUP_CHARS = 4 * MIB

json_line = partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE)


class Conversation:
    """The type of a column whose cells are lists of chat messages."""


class Table(NamedTuple):
    columns: dict[str, type]
    rows: Iterator[Json]


class Pipe(io.RawIOBase):
    """For a library that wants a file to write to: `drain` gives what it has written since."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(piece)

    def drain(self) -> bytes:
        written, self._pieces = b"".join(self._pieces), []
        return written


def gathered(lines: Iterable[bytes]) -> Iterator[bytes]:
    piece = bytearray()
    for line in lines:
        piece += line
        if len(piece) >= PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def as_jsonl(table: Table) -> Iterator[bytes]:
    return gathered(map(json_line, table.rows))


def as_csv(table: Table) -> Iterator[bytes]:
    """Tag names go between commas, as an import reads them. Other lists and objects are JSON."""

    def cells(row: Json) -> list[object]:
        for name in lists:
            row[name] = ", ".join(row[name]) if name == "tags" else orjson.dumps(row[name]).decode()
        return list(row.values())

    lists = [name for name, kind in table.columns.items() if kind in (list, dict, Conversation)]
    return spreadsheet_csv(list(table.columns), map(cells, table.rows))


def as_parquet(table: Table) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    text, listed, struct = pyarrow.string(), pyarrow.list_, pyarrow.struct
    call = struct({"id": text, "type": text, "function": struct({"name": text, "arguments": text})})
    turn = struct({"role": text, "content": text, "tool_calls": listed(call), "tool_call_id": text})
    types = {int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_(), str: text}
    types |= {list: listed(text), dict: text, Conversation: listed(turn)}
    schema = pyarrow.schema([(name, types[kind]) for name, kind in table.columns.items()])
    pipe = Pipe()
    # Statistics would keep whole passages in memory, for the footer, from every row group.
    with pyarrow.parquet.ParquetWriter(pipe, schema, write_statistics=False) as writer:
        for rows in _row_groups(_objects_as_json(table)):
            writer.write_table(pyarrow.Table.from_pylist(rows, schema))
            yield pipe.drain()
    yield pipe.drain()


def _objects_as_json(table: Table) -> Iterator[Json]:
    """Their keys and types vary from row to row, which no Parquet type allows."""
    objects = [name for name, kind in table.columns.items() if kind is dict]
    for row in table.rows:
        for name in objects:
            row[name] = orjson.dumps(row[name]).decode()
        yield row


def _row_groups(rows: Iterable[Json]) -> Iterator[list[Json]]:
    group: list[Json] = []
    chars = 0
    for row in rows:
        group.append(row)
        chars += 200  # for the row itself, or very short texts would make very large groups
        for cell in row.values():
            if type(cell) is str:
                chars += len(cell)
            elif type(cell) is list:
                chars += len(orjson.dumps(cell))
        if chars >= ROW_GROUP_CHARS:
            yield group
            group, chars = [], 0
    if group:
        yield group


WRITERS = {"jsonl": as_jsonl, "csv": as_csv, "parquet": as_parquet}
MEDIA_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}
