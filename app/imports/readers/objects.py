"""What the JSON formats share: objects as rows, under a header that grows with their keys."""

from collections.abc import Iterator
from typing import Any

from app.core.errors import TooLarge
from app.formats.text import TextFile
from app.imports.errors import NotAnObject
from app.imports.options import Format
from app.imports.readers.records import Record, Records
from app.imports.values import display
from app.jobs.rejects import Reject

MAX_KEYS = 1000

Values = Iterator[tuple[int, Any] | Reject]


def as_records(format: Format, values: Values, text: TextFile) -> Records:
    columns: list[str] = []
    return Records(
        format,
        columns,
        _rows(values, columns),
        text.content.fraction,
        encoding=text.encoding,
        compression=text.content.compression,
    )


def _rows(values: Values, columns: list[str]) -> Iterator[Record | Reject]:
    known: set[str] = set()
    for item in values:
        if isinstance(item, Reject):
            yield item
            continue
        line, value = item
        if type(value) is not dict:
            error = NotAnObject('A record must be an object, like {"anchor": …, "positive": …}.')
            yield Reject.of(line, error, display(value))
            continue
        if not known.issuperset(value):
            columns += [key for key in value if key not in known]
            known.update(value)
            if len(columns) > MAX_KEYS:
                raise TooLarge(
                    f"By record {line:,} the file has used more than the limit of {MAX_KEYS:,} "
                    "different keys. Give each pair an object of its own, with the same keys."
                )
        yield line, [*map(value.get, columns)]
