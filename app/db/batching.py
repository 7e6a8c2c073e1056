"""Bounding by size what is loaded at once, since a row may be thousands of times the usual."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Select, func
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.settings import MIB
from app.db.dialect import bytes_in

BATCH_BYTES = 16 * MIB


def split_by_size(sizes: Sequence[int], most: int | None = None) -> Iterator[slice]:
    """Slices that cover these sizes, in order. Only a slice of one may be past `most` bytes."""
    start = total = 0
    for place, size in enumerate(sizes):
        if place > start and total + size > (most or BATCH_BYTES):
            yield slice(start, place)
            start, total = place, 0
        total += size
    yield slice(start, len(sizes))


def rows_per_batch(
    session: Session, rows: Select[*tuple[Any, ...]], texts: Sequence[QueryableAttribute[Any]]
) -> int:
    """How many of these rows fit in a batch, even if all were as large as the largest."""
    largest = session.scalar(rows.with_only_columns(func.max(bytes_in(session, *texts))))
    return max(BATCH_BYTES // (largest or 1), 1)
