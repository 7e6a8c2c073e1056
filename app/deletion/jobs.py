"""The kinds of job that delete. Their steps are in `tasks.deletion` and `tasks.erasure`."""

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts.person import HashedId
from app.deletion.schemas import DeleteQuery, ErasureIn, SpanDeletionIn
from app.jobs.kinds import JobPlan, Kind
from app.jobs.models import Job, Queue
from app.jobs.queue import JobNotCancellable
from app.traces.models import Span


class DeletionParams(BaseModel):
    project_id: int
    dataset_id: int | None  # none for the whole project
    asked: DeleteQuery


class SpanDeletionParams(SpanDeletionIn):
    before: int  # spans from this id on arrived after the request


class ErasureParams(BaseModel):
    who: HashedId
    reviewer: bool
    dry_run: bool
    # What a later attempt must know, and could no longer find out.
    affected: dict[int, list[int]] = {}  # by dataset, the pairs that their events ever gave
    replaced_file: str | None = None


def _refuse_if_begun(session: Session, job: Job) -> None:
    if job.checkpoint:
        raise JobNotCancellable(f"Job {job.id} has deleted a part already. Let it finish.")


# Each is the name of a table.
_DELETED = ("datasets", "pairs", "passages", "retrieval_events", "versions")
DATASET_JOB, PROJECT_JOB = (
    Kind(name, Queue.BULK, DeletionParams, counts=_DELETED, on_cancel=_refuse_if_begun)
    for name in ("dataset_deletion", "project_deletion")
)
SPANS_JOB = Kind(
    "span_deletion", Queue.BULK, SpanDeletionParams, counts=("spans", "annotations", "evaluations")
)
ERASURE_JOB = Kind(
    "erasure",
    Queue.BULK,
    ErasureParams,
    counts=("spans", "annotations", "signals", "events", "pairs", "jobs"),
    writers_only=True,
)


def plan_span_deletion(session: Session, owner_id: int, asked: SpanDeletionIn) -> JobPlan:
    last = session.scalar(select(func.max(Span.id)).where(Span.owner_id == owner_id))
    return SPANS_JOB.plan(SpanDeletionParams(**dict(asked), before=(last or 0) + 1))


def plan_erasure(asked: ErasureIn) -> JobPlan:
    who = HashedId.of(asked.identity_id)
    return ERASURE_JOB.plan(ErasureParams(who=who, reviewer=asked.reviewer, dry_run=asked.dry_run))
