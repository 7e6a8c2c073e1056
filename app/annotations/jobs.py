"""The two kinds of job that write annotations. Their steps are in `tasks.annotations`."""

from collections.abc import Callable

from pydantic import BaseModel
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.db.tables import Json
from app.jobs.batches import BatchParams
from app.jobs.kinds import Keep, Kind
from app.jobs.models import Job, Queue, Status, has_status


class RequestParams(BaseModel):
    """A request to annotate one span, or to remove annotations from it."""

    shared: Json  # the ids that every entry has
    entries: list[Json]
    all_reviewers: bool


class AnnotationBatchParams(BatchParams):
    is_table: bool = False
    is_rewritten: bool = False  # by an erasure: the table's rows are now JSON Lines of cells


_COUNTS = ("rows", "applied", "pending", "rejected")
REQUEST_JOB = Kind(
    "annotation",
    Queue.FEEDBACK,
    RequestParams,
    counts=_COUNTS,
    group_size=500,
    retention=Keep.USUAL_DAYS,
    frequent=True,
)
BATCH_JOB = Kind(
    "annotation_batch",
    Queue.FEEDBACK,
    AnnotationBatchParams,
    counts=_COUNTS,
    retention=Keep.USUAL_DAYS,
)


def may_be_queued(
    session: Session, owner_id: int, matches: Callable[[RequestParams], bool]
) -> bool:
    """Whether an unfinished request matches, or a batch, which is not read to find out."""
    unfinished = has_status(Status.QUEUED) | has_status(Status.RUNNING)
    ours = (Job.owner_id == owner_id, unfinished)
    if session.scalar(select(exists().where(*ours, Job.kind == BATCH_JOB.name))):
        return True
    requests = session.scalars(select(Job.params).where(*ours, Job.kind == REQUEST_JOB.name))
    return any(matches(RequestParams(**params)) for params in requests)
