"""The record of each promotion, which makes a repeat give the first result."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.models import join_ids
from app.db import dialect
from app.searches.models import Promotion


class Record(NamedTuple):
    event_id: str
    event_key: int
    review_revision: int
    digest: bytes
    example_ids: tuple[int, ...]
    retracted_ids: tuple[int, ...]


_FIELDS = select(*(getattr(Promotion, name) for name in Record._fields))
_COLUMNS: dict[str, type] = {
    "dataset_id": int,
    **Record.__annotations__,
    "example_ids": str,
    "retracted_ids": str,
}


def load_records(
    session: Session, dataset_id: int, event_ids: Sequence[str]
) -> dict[str, list[Record]]:
    """For each id, those of every event that ever had it."""
    these = dialect.among(session, Promotion.event_id, event_ids)
    found = defaultdict(list)
    for row in session.connection().execute(
        _FIELDS.where(Promotion.dataset_id == dataset_id, these)
    ):
        found[row[0]].append(Record._make(row))
    return found


def save_records(session: Session, dataset_id: int, records: Iterable[Record]) -> None:
    rows = ((dataset_id, *key, join_ids(given), join_ids(gone)) for *key, given, gone in records)
    dialect.bulk_insert(session, Promotion, _COLUMNS, rows)
