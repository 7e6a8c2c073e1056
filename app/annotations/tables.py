"""A batch that is sent as a table with the columns of a `full` export: CSV, Parquet or xlsx."""

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

import orjson

from app.annotations.jobs import BATCH_JOB, AnnotationBatchParams
from app.annotations.schemas import AnnotationItem
from app.core.errors import FeedlineError, InvalidRequest, TooLarge
from app.core.settings import Limits
from app.formats.json import MalformedJson
from app.formats.spreadsheets import unescaped
from app.http.bodies import SentFile, read_or_stream
from app.http.routing import provider
from app.imports.readers.records import Records, as_json
from app.imports.values import Unreadable, as_text, spelled_list
from app.jobs.batches import SentBatch, batch_in
from app.jobs.intake import Accepted, Intake
from app.jobs.rejects import Reject
from app.traces.values import InvalidValue, ValueType

_OPENING_BYTES = 4096
# Parquet, xlsx, or a first line that is not JSON and names the column trace_id.
_TABLE = re.compile(rb"PAR1|PK\x03\x04|\s*(sep=.\s+)?[^{\[\r\n]*\btrace_id\b", re.IGNORECASE)
_COLUMNS = AnnotationItem.model_fields.keys() - {"input_text", "output_text"}


@dataclass(frozen=True)
class SentAnnotations:
    batch: SentBatch
    is_table: bool

    def queue(self) -> Accepted:
        plan = BATCH_JOB.plan(AnnotationBatchParams(is_table=self.is_table))
        return self.batch.queue(lambda session: plan)


@provider(errors=[MalformedJson, TooLarge])
def sent_annotations(intake: Intake, limits: Limits) -> SentAnnotations:
    body = read_or_stream(SentFile(limits), limits.max_json_bytes)
    pieces = iter([body]) if isinstance(body, bytes) else body
    opening = next(pieces)
    pieces = chain([opening], pieces)
    if _is_table(opening[:_OPENING_BYTES]):
        return SentAnnotations(SentBatch(intake, pieces), is_table=True)
    whole = body if isinstance(body, bytes) else pieces
    return SentAnnotations(batch_in(whole, intake, limits), is_table=False)


def _is_table(opening: bytes) -> bool:
    if opening.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            opening = zlib.decompressobj(wbits=31).decompress(opening, _OPENING_BYTES)
    return bool(_TABLE.match(opening.replace(b"\0", b"")))  # without them, UTF-16 reads as ASCII


def as_lines(records: Records) -> Iterator[tuple[int, str | Reject]]:
    """Each row as the JSON of an item. `typed` reads its value, once its definition is known."""
    names = [name.strip().lower() for name in records.columns]
    _check_columns(names)
    for record in chain.from_iterable(batch.items for batch in records.batches):
        if isinstance(record, Reject):
            yield record.line, record
            continue
        line, cells = record
        if records.format in ("csv", "tsv"):
            cells = [cell and unescaped(cell) for cell in cells]
        row = {name: cell for name, cell in zip(names, cells, strict=False) if name in _COLUMNS}
        try:
            yield line, as_json(_item(row, records.format))
        except FeedlineError as error:
            yield line, Reject.of(line, error, as_json(row))


def typed(cell: Any, value_type: ValueType) -> Any:
    """The value that a cell spells. One that spells none is left for the check to refuse."""
    if cell is None:
        return None
    if value_type == "multi_select":
        return (spelled_list(cell) or [cell]) if isinstance(cell, str) else cell
    if value_type not in ("range", "boolean"):
        return as_text(cell, "value")
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(cell.lower()) if isinstance(cell, str) else cell
    return cell


def _check_columns(names: Sequence[str]) -> None:
    """A misspelt `identity_id`, if ignored, would make everyone's values replace each other."""
    known = AnnotationItem.model_fields
    for name in filter(None, names):
        if name not in known or names.count(name) > 1:
            raise InvalidRequest(
                f"The column {name[:100]!r} is unknown, or there twice. "
                f"Remove it, or give it one of these names: {', '.join(known)}."
            )


def _item(row: dict[str, Any], format: str) -> dict[str, Any]:
    item = {name: _field(name, cell) for name, cell in row.items()}
    if item.get("remove"):
        return item
    if format == "parquet":  # the only table in which an empty text is not an unfilled cell
        item |= {name: "" for name in ("value", "explanation") if row.get(name) == ""}
    if "value" in item and item["value"] is None:
        raise InvalidValue("The value is empty. Fill it in, or put TRUE in a column named remove.")
    return item


def _field(name: str, cell: Any) -> Any:
    cell = cell.value if isinstance(cell, Unreadable) and name in ("value", "occurred_at") else cell
    if name == "remove":
        return typed(cell or False, "boolean")
    if cell is None or cell == "":
        return None
    if isinstance(cell, datetime) and name == "occurred_at":
        return cell.isoformat()
    return cell if name == "value" else as_text(cell, name)
