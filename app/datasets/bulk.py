"""Tagging or deleting all the pairs that match a filter, and taking an import back."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core.errors import Conflict, Fix, NotFound
from app.datasets import pairs, suppliers, tags, writer
from app.datasets.listing import matching
from app.datasets.models import Dataset, Pair, TagIds, UntrackedImport
from app.datasets.schemas import BulkChange
from app.datasets.service import lock_open_dataset
from app.db import dialect
from app.jobs.kinds import JobPlan, Kind
from app.jobs.models import Job, Queue

CHUNK_PAIRS = 2000  # more than a filter's `ids`, so that chosen pairs change in one transaction
IDS_PER_READ = 100_000
IMPORT_KIND = "import"


class CountChanged(Conflict):
    """Another number of pairs matches than `expected_count`. `details` has that number."""

    code = "count_changed"


class ImportIsSync(Conflict):
    """The import synced a source. Syncing the earlier file undoes it."""

    code = "import_is_sync"


class SuppliersUnknown(Conflict):
    """A later import may hold these pairs too, and both are from before suppliers were kept."""

    code = "suppliers_unknown"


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


def check(session: Session, dataset_id: int, change: BulkChange) -> None:
    """Refuses at once what the job would refuse. Call it in a snapshot: a count can be slow."""
    matching(session, dataset_id, change.filter)
    check_withdrawal(session, dataset_id, change)
    pairs.require_revisions(session, dataset_id, change.expected_revisions)
    if change.expected_count is not None:
        everything = last_id(session, dataset_id)
        require_count(change, len(matching_ids(session, dataset_id, change, 0, everything)))


def check_withdrawal(session: Session, dataset_id: int, change: BulkChange) -> Job | None:
    """Returns the import that the change withdraws, if it does, and if that is allowed."""
    if not change.withdraws:
        return None
    named = select(Job).filter_by(id=change.withdraws, dataset_id=dataset_id, kind=IMPORT_KIND)
    job = session.scalar(named)
    if job is None:
        raise NotFound(
            f"The dataset has no import with the id {change.withdraws}. GET …/imports lists them."
        )
    if source := job.params["options"].get("source"):
        raise ImportIsSync(
            f"Import {job.id} synced the source {source!r}, so it cannot be taken back. "
            "To undo it, sync the earlier file."
        )
    if session.get(UntrackedImport, job.id) is not None and not change.allow_removals:
        raise SuppliersUnknown(
            f"A later import counted duplicates, and may hold pairs of import {job.id}. Both are "
            "from before Feedline kept suppliers. Import the later files again to keep theirs, "
            "and then allow the removals.",
            fixes=[Fix("To take it back all the same", {"allow_removals": True})],
        )
    return job


def require_count(change: BulkChange, count: int) -> None:
    if change.expected_count not in (None, count):
        raise CountChanged(
            f"{count:,} pairs match, not {change.expected_count:,}, so the change was not applied. "
            "Look at them again, and repeat the change if it still applies.",
            [{"count": count}],
        )


def last_id(session: Session, dataset_id: int) -> int:
    return session.scalar(select(func.max(Pair.id)).where(Pair.dataset_id == dataset_id)) or 0


def matching_ids(
    session: Session, dataset_id: int, change: BulkChange, after: int, up_to: int
) -> Sequence[int]:
    """In order. Ask outside a step: searching the texts can take seconds."""
    if import_id := change.takes_back:
        held = suppliers.held_by_import(session, dataset_id, import_id)
        return array("q", (pair_id for pair_id in held if after < pair_id <= up_to))
    matches, ids = matching(session, dataset_id, change.filter), array("q")
    while True:
        ids.extend(read := matches.first(session, IDS_PER_READ, ids[-1] if ids else after, up_to))
        if len(read) < IDS_PER_READ:
            return ids


def apply(session: Session, dataset: Dataset, change: BulkChange, ids: Sequence[int]) -> Changed:
    """Change those of these pairs that still match."""
    _hold(session, dataset, change)
    pairs.require_revisions(session, dataset.id, change.expected_revisions)
    if not change.takes_back:  # an import loses a pair only when the pair is deleted
        matches = matching(session, dataset.id, change.filter)
        ids = session.scalars(matches.ids.where(dialect.among(session, matches.key, ids))).all()
    these = select(Pair.id, Pair.tag_ids).where(suppliers.pairs_among(session, dataset.id, ids))
    found = dict(sorted(session.connection().execute(these).all()))
    if change.action == "delete":
        return _delete(session, dataset.id, change, list(found))
    return _retag(session, dataset.id, change, found)


def _hold(session: Session, dataset: Dataset, change: BulkChange) -> None:
    tags.hold_tags(session, dataset.project_id, change.tag_ids)
    if change.action == "add_tags":
        tags.for_one_pair(change.tag_ids)
    if not change.dry_run:
        lock_open_dataset(session, dataset.id)


def _delete(session: Session, dataset_id: int, change: BulkChange, ids: list[int]) -> Changed:
    if not change.withdraws:
        deleted = len(ids) if change.dry_run else writer.delete_pairs(session, dataset_id, ids)
    elif change.dry_run:
        kept = suppliers.last_supplied(session, dataset_id, ids, without_import=change.withdraws)
        deleted = len(ids) - len(kept)
    else:
        suppliers.withdraw_import(session, dataset_id, change.withdraws, ids)
        deleted = len(writer.delete_unsupplied(session, dataset_id, ids))
    return Changed({"matched": len(ids), "deleted": deleted, "kept": len(ids) - deleted})


def _retag(
    session: Session, dataset_id: int, change: BulkChange, found: dict[int, TagIds]
) -> Changed:
    combine = set[int].union if change.action == "add_tags" else set[int].difference
    becomes = {old: tuple(sorted(combine(set(old), change.tag_ids))) for old in set(found.values())}
    changes, no_room = [], []
    for pair_id, old in found.items():
        if len(becomes[old]) > tags.MAX_TAGS_ON_PAIR:
            no_room.append(pair_id)
        elif becomes[old] != old:
            changes.append(writer.Retag(pair_id, old, becomes[old]))
    if not change.dry_run:
        writer.retag(session, dataset_id, changes)
    counts = {"matched": len(found), "changed": len(changes), "rejected": len(no_room)}
    return Changed(counts, no_room)
