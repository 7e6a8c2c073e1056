"""Tagging or deleting all the pairs that match a filter, a chunk at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Row, func, select
from sqlalchemy.orm import Session

from app.datasets import tags, writer
from app.datasets.listing import matching
from app.datasets.models import Dataset, Pair
from app.datasets.schemas import BulkChange
from app.datasets.service import lock_open_dataset
from app.db import dialect
from app.jobs.kinds import JobPlan, Kind
from app.jobs.models import Queue

CHUNK_PAIRS = 2000


class BulkParams(BaseModel):
    change: BulkChange
    up_to: int | None = None  # the last pair id when the job began


BULK_JOB = Kind("bulk_change", Queue.BULK, BulkParams)


@dataclass(frozen=True)
class Changed:
    counts: dict[str, int]
    no_room: list[int] = field(default_factory=list)  # ids of the pairs with too many tags


def plan(session: Session, dataset: Dataset, change: BulkChange) -> JobPlan:
    _hold(session, dataset, change)
    deleting = change.action == "delete"
    counts = ("matched", "deleted", "kept") if deleting else ("matched", "changed", "rejected")
    return BULK_JOB.plan(BulkParams(change=change), dataset, counts=counts)


def last_id(session: Session, dataset_id: int) -> int:
    return session.scalar(select(func.max(Pair.id)).where(Pair.dataset_id == dataset_id)) or 0


def next_ids(
    session: Session, dataset_id: int, change: BulkChange, after: int, up_to: int
) -> Sequence[int]:
    """Ask outside a step: searching the texts for a rare word can take seconds."""
    return matching(session, dataset_id, change.filter).first(session, CHUNK_PAIRS, after, up_to)


def apply(session: Session, dataset: Dataset, change: BulkChange, ids: Sequence[int]) -> Changed:
    """Change those of these pairs that still match."""
    _hold(session, dataset, change)
    matches = matching(session, dataset.id, change.filter)
    still = session.scalars(matches.ids.where(dialect.among(session, matches.key, ids))).all()
    fields = select(Pair.id, Pair.tag_ids, Pair.edited | Pair.saved)
    these = fields.where(Pair.dataset_id == dataset.id, dialect.among(session, Pair.id, still))
    pairs = sorted(session.connection().execute(these))
    return (_delete if change.action == "delete" else _retag)(session, dataset.id, change, pairs)


def _hold(session: Session, dataset: Dataset, change: BulkChange) -> None:
    tags.hold_tags(session, dataset.project_id, change.tag_ids)
    if change.action == "add_tags":
        tags.for_one_pair(change.tag_ids)
    if not change.dry_run:
        lock_open_dataset(session, dataset.id)


def _delete(
    session: Session, dataset_id: int, change: BulkChange, pairs: Sequence[Row[Any, Any, Any]]
) -> Changed:
    takes_import_back = change.filter.import_id is not None
    ids = [pair_id for pair_id, _, touched in pairs if not (takes_import_back and touched)]
    if not change.dry_run:
        writer.delete_pairs(session, dataset_id, ids)
    return Changed({"matched": len(pairs), "deleted": len(ids), "kept": len(pairs) - len(ids)})


def _retag(
    session: Session, dataset_id: int, change: BulkChange, pairs: Sequence[Row[Any, Any, Any]]
) -> Changed:
    combine = set[int].union if change.action == "add_tags" else set[int].difference
    becomes = {
        old: tuple(sorted(combine(set(old), change.tag_ids))) for old in {p[1] for p in pairs}
    }
    changes, no_room = [], []
    for pair_id, old, _ in pairs:
        if len(becomes[old]) > tags.MAX_TAGS_ON_PAIR:
            no_room.append(pair_id)
        elif becomes[old] != old:
            changes.append(writer.Retag(pair_id, old, becomes[old]))
    if not change.dry_run:
        writer.retag(session, dataset_id, changes)
    counts = {"matched": len(pairs), "changed": len(changes), "rejected": len(no_room)}
    return Changed(counts, no_room)
