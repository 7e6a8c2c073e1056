"""Asking for an audit, what it stores while it runs, and which pairs the latest one saw."""

import struct
from collections.abc import Callable

from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.audits.models import AuditCoverage, AuditPart, short_digest
from app.audits.schemas import AuditTag
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset
from app.datasets.tags import missing_tags
from app.jobs.kinds import JobPlan, Kind, NoParams
from app.jobs.models import Job, Queue


def discard_sketches(session: Session, job: Job) -> None:
    """A retry may come long after the end, when they are out of date."""
    parts = delete(AuditPart).filter_by(dataset_id=job.dataset_id, job_id=job.id)
    session.connection().execute(parts)


AUDIT_JOB = Kind(
    "audit", Queue.BULK, NoParams, counts=["pairs", "tagged", "cleared"], on_end=discard_sketches
)


def plan_audit(session: Session, dataset: Dataset) -> JobPlan:
    lock_open_dataset(session, dataset.id)
    missing_tags(session, dataset.project_id, AuditTag)
    return AUDIT_JOB.plan(NoParams(), dataset)


def record_coverage(
    session: Session, dataset_id: int, last_pair_id: int, edited_digests: list[int]
) -> None:
    packed = struct.pack(f"<{len(edited_digests)}Q", *edited_digests)
    session.merge(
        AuditCoverage(dataset_id=dataset_id, last_pair_id=last_pair_id, edited_digests=packed)
    )


def coverage(session: Session, dataset_id: int) -> Callable[[int, bytes | None], bool]:
    """A test of whether an audit saw a pair, given its id and, if it was edited, its key."""
    stored = session.get(AuditCoverage, dataset_id)
    last_id, packed = (stored.last_pair_id, stored.edited_digests) if stored else (0, b"")
    edited = {digest for (digest,) in struct.iter_unpack("<Q", packed)}
    return lambda pair_id, key: short_digest(key) in edited if key else pair_id <= last_id
