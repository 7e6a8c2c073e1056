"""Parquet, through pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from app.core.settings import MIB, Limits
from app.formats.content import MalformedFile
from app.formats.text import RecordTooLarge
from app.imports.errors import UnsupportedFormat
from app.imports.mapping import Columns
from app.imports.names import judging
from app.imports.options import ReadOptions
from app.imports.readers.nesting import Nesting
from app.imports.readers.objects import ObjectRows, Objects
from app.imports.readers.records import ReadBatch, Record, Records, in_batches
from app.jobs.rejects import Reject

_BATCH_ROWS = 256
_BATCH_BYTES = 4 * MIB


def read(file: IO[bytes], options: ReadOptions, limits: Limits) -> Records:
    try:
        import pyarrow.parquet
    except ImportError:
        raise UnsupportedFormat(
            "Reading Parquet needs pyarrow, which the extra feedline[parquet] brings. "
            "Run `pip install pyarrow` where Feedline is installed, and start it again."
        ) from None
    with _damage_named():
        source = pyarrow.parquet.ParquetFile(file, buffer_size=MIB, pre_buffer=False)
        names = source.schema_arrow.names
    nesting = Nesting(options, limits)
    fields = list(source.schema_arrow)
    header = Columns(names, options)
    named = {at for _, name in options.named_columns() for at in header.find(name)}
    wanted = {
        one.name
        for at, one in enumerate(fields)
        if at in named or _is_plain(one.type) or _has_telling_name(one, nesting)
    }
    line = size = 0

    def rows() -> Iterator[Record]:
        nonlocal line, size
        for columns, batch_size in _batches(source, wanted, limits.max_record_bytes):
            for cells in zip(*columns, strict=True):
                line, size = line + 1, size + batch_size // len(columns[0])
                yield line, cells

    def objects() -> Objects:
        for line, cells in rows():
            value = dict(zip(names, cells, strict=True))
            for found in nesting.find(value, (), None) or nesting.stray(value, (), None):
                yield line, nesting.fields(found)

    def fraction() -> float:
        return float(line / (source.metadata.num_rows or 1))

    batches: Iterator[ReadBatch[Record | Reject]]
    if any(one.name in wanted and _has_objects(one.type) for one in fields):
        nested = ObjectRows(nesting, options)
        return Records("parquet", nested.columns, nested.batches(objects(), lambda: size), fraction)
    batches = in_batches(rows(), lambda: size)
    return Records("parquet", names, batches, fraction)


def _batches(
    source: Any, wanted: set[str], max_bytes: int
) -> Iterator[tuple[list[list[Any]], int]]:
    """Columns of values, and their bytes. Embeddings, images and the like stay unread, as nulls."""
    if not wanted:
        return
    names = source.schema_arrow.names
    # pyarrow selects by name, which cannot tell two columns of one name apart.
    selected = [name for name in names if name in wanted] if len(set(names)) == len(names) else None
    with _damage_named():
        batches = source.iter_batches(_batch_rows(source), columns=selected, use_threads=False)
        for batch in _within_limit(batches, max_bytes):
            unread = [None] * batch.num_rows
            columns = [
                _values(batch.column(name if selected else at)) if name in wanted else unread
                for at, name in enumerate(names)
            ]
            yield columns, batch.nbytes


def _values(column: Any) -> list[Any]:
    from pyarrow import types

    values: list[Any] = column.to_pylist()
    if types.is_map(column.type):
        return [{str(key): one for key, one in entries or ()} for entries in values]
    return values


def _within_limit(batches: Iterator[Any], max_bytes: int) -> Iterator[Any]:
    """A batch that could hold a record past the limit is measured and given a row at a time."""
    done = 0
    for batch in batches:
        if batch.nbytes <= max_bytes:
            yield batch
        else:
            for at in range(batch.num_rows):
                row = batch.slice(at, 1)
                if sum(map(_bytes_of, row.columns)) > max_bytes:
                    raise RecordTooLarge.at(f"Row {done + at + 1:,}", max_bytes)
                yield row
        done += batch.num_rows


def _bytes_of(cell: Any) -> int:
    """A slice of a categorical column would count all of the categories."""
    from pyarrow import types

    return int((cell.dictionary_decode() if types.is_dictionary(cell.type) else cell).nbytes)


def _has_telling_name(field: Any, nesting: Nesting) -> bool:
    """Whether it, or any field inside it, is named as a part of the pair or a verdict."""
    if nesting.is_wanted(field.name) or judging(field.name):
        return True
    kind = field.type
    inner = map(kind.field, range(kind.num_fields)) if _has_objects(kind) else ()
    return any(_has_telling_name(one, nesting) for one in inner)


def _is_plain(kind: Any) -> bool:
    """Whether it holds only texts, flags and numbers, and is no embedding or list of tokens."""
    from pyarrow import types

    if types.is_struct(kind):
        return all(_is_plain(one.type) or _is_numbers(one.type) for one in kind)
    if types.is_list(kind) or types.is_large_list(kind):
        return not _is_numbers(kind) and _is_plain(kind.value_type)
    checks = (types.is_string, types.is_large_string, types.is_integer, types.is_floating)
    others = (types.is_boolean, types.is_dictionary, types.is_null)
    return any(is_a(kind) for is_a in (*checks, *others))


def _is_numbers(kind: Any) -> bool:
    from pyarrow import types

    item = kind.value_type if types.is_list(kind) or types.is_large_list(kind) else None
    return item is not None and (types.is_integer(item) or types.is_floating(item))


def _has_objects(kind: Any) -> bool:
    from pyarrow import types

    is_list = types.is_list(kind) or types.is_large_list(kind)
    return bool(types.is_struct(kind) or (is_list and _has_objects(kind.value_type)))


def _batch_rows(source: Any) -> int:
    groups = map(source.metadata.row_group, range(source.num_row_groups))
    widest = max((group.total_byte_size // (group.num_rows or 1) for group in groups), default=0)
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES // (widest or 1)))


@contextmanager
def _damage_named() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        # pyarrow reports damage as a bare OSError. One with a number is the disk's own.
        if isinstance(error, OSError) and error.errno:
            raise
        raise MalformedFile(
            f"The Parquet file is damaged or cut short ({str(error)[:200]!r}). "
            "Export or download it again."
        ) from None
