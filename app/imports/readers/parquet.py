"""Parquet, through pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import IO, Any

from app.core.settings import MIB, Limits
from app.formats.content import MalformedFile
from app.formats.text import RecordTooLarge
from app.imports.columns import Columns
from app.imports.errors import UnsupportedFormat
from app.imports.options import ReadOptions
from app.imports.readers.records import Record, Records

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
    lines = count(1)
    done = 0

    def rows() -> Iterator[Record]:
        nonlocal done
        candidates = Columns(names, options).candidates()
        for columns in _batches(source, candidates, limits.max_record_bytes):
            done += len(columns[0])
            for cells in zip(*columns, strict=True):
                yield next(lines), cells

    return Records("parquet", names, rows(), lambda: done / (source.metadata.num_rows or 1))


def _batches(source: Any, candidates: set[int], max_bytes: int) -> Iterator[list[list[Any]]]:
    """Columns of values. Embeddings, images and the like stay unread, as nulls."""
    fields = list(source.schema_arrow)
    wanted = {one.name for at, one in enumerate(fields) if at in candidates or _is_plain(one.type)}
    if not wanted:
        return
    names = [one.name for one in fields]
    # pyarrow selects by name, which cannot tell two columns of one name apart.
    selected = [name for name in names if name in wanted] if len(set(names)) == len(names) else None
    with _damage_named():
        batches = source.iter_batches(_batch_rows(source), columns=selected, use_threads=False)
        for batch in _within_limit(batches, max_bytes):
            unread = [None] * batch.num_rows
            yield [
                batch.column(name if selected else at).to_pylist() if name in wanted else unread
                for at, name in enumerate(names)
            ]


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


def _is_plain(kind: Any) -> bool:
    from pyarrow import types

    checks = (types.is_string, types.is_large_string, types.is_integer, types.is_floating)
    return types.is_boolean(kind) or types.is_dictionary(kind) or any(is_a(kind) for is_a in checks)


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
