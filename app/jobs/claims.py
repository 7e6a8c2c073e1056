"""Taking jobs, holding them by a lease, and letting them go."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, exists, func, or_, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, aliased

from app.core.errors import FeedlineError
from app.db import dialect
from app.db.dialect import Now
from app.db.engine import Database, process_name
from app.jobs.models import Job, Queue, Status, has_status

MAX_FAILURES = 5
GROUP_SIZE = 500
SKIP_LOCKED: dict[str, Any] = {"key_share": True, "skip_locked": True, "of": Job}
NO_SYNC = {"synchronize_session": False}


class JobFailed(FeedlineError):
    """The job met the same trouble again and again."""

    status = 503
    code = "job_failed"


def due(session: Session, queue: Queue, most: int) -> Sequence[Row[int, str, int]]:
    """The id, kind and attempts of the oldest jobs that could be claimed now."""
    return session.connection().execute(_oldest_due(queue, most)).all()


def claim(db: Database, queue: Queue, lease: float, grouped: Collection[str]) -> Sequence[Job]:
    """The oldest job that is due, with others of its kind if that is one of `grouped`.

    A second attempt runs alone, so that one bad job cannot take a group down twice.
    """
    try:
        with db.write() as session:
            first = session.execute(_oldest_due(queue, 1).with_for_update(**SKIP_LOCKED)).first()
            if first is None:
                return []
            ids: Sequence[int] = [first.id]
            if first.kind in grouped and not first.attempts:
                alike = _due_ids(queue).where(Job.kind == first.kind, Job.attempts == 0)
                ids = session.scalars(alike.limit(GROUP_SIZE).with_for_update(**SKIP_LOCKED)).all()
            return _take(session, ids, lease)
    except IntegrityError:  # another job of that dataset began to run in between
        return []


def held(jobs: Sequence[Job]) -> ColumnElement[bool]:
    """True of those of these claims that still stand. Every write by a worker asks for it."""
    attempts = {job.attempts for job in jobs}
    assert len(attempts) == 1, "jobs are claimed together only on their first attempt"
    ours = Job.id.in_([job.id for job in jobs]) & (Job.attempts == attempts.pop())
    return ours & (Job.status == Status.RUNNING)


def lock_held(session: Session, jobs: Sequence[Job]) -> Sequence[Job]:
    """Fresh rows of the claims that still stand; they do until the transaction ends."""
    statement = select(Job).where(held(jobs)).order_by(Job.id).with_for_update(key_share=True)
    return session.scalars(statement).all()


def renew(session: Session, jobs: Sequence[Job], lease: float) -> None:
    renewal = update(Job).where(held(jobs)).values(lease_until=Now(lease))
    session.execute(renewal, execution_options=NO_SYNC)


def end(job: Job, status: Status, now: datetime, error: FeedlineError | None = None) -> None:
    job.status, job.lease_until, job.finished_at = status, None, now
    if status == Status.SUCCEEDED:
        job.fraction = 1.0
    if error:
        job.error, job.error_status = error.body(), error.status


def hand_back(job: Job, now: datetime) -> None:
    if job.cancel_requested_at:
        end(job, Status.CANCELLED, now)
    else:
        job.status, job.lease_until = Status.QUEUED, None


def count_failure(job: Job, now: datetime, cause: str, *, back_off: bool) -> None:
    job.failures += 1
    if job.failures >= MAX_FAILURES:
        message = (
            f"The job failed {job.failures} times in a row without progress: {cause}. "
            "The worker's log has more. Retry the job once that is mended."
        )
        end(job, Status.FAILED, now, JobFailed(message))
        return
    hand_back(job, now)
    job.retry_at = now + timedelta(seconds=2 ** (job.failures - 2)) if back_off else None


_EXPIRED = (has_status(Status.RUNNING), Job.lease_until < Now())
_EXPIRED_WORKERS = select(Job.worker).where(*_EXPIRED).distinct()


def expired_workers(session: Session) -> Sequence[Any]:
    """The names of the processes whose leases have run out."""
    return session.connection().scalars(_EXPIRED_WORKERS).all()


def requeue_expired(db: Database) -> None:
    with db.read() as session:
        workers = expired_workers(session)
        for worker in workers:
            dialect.end_connections(session, worker)
    if not workers:
        return
    with db.write() as session:
        expired = select(Job).where(*_EXPIRED).with_for_update(**SKIP_LOCKED)
        now = dialect.now(session)
        for job in session.scalars(expired).all():
            count_failure(job, now, "its worker died or stopped answering", back_off=False)


@cache
def _due_ids(queue: Queue) -> Select[int]:
    ready = or_(Job.retry_at.is_(None), Job.retry_at <= Now())
    jobs = select(Job.id).where(has_status(Status.QUEUED), Job.queue == queue, ready)
    if queue == Queue.BULK:
        other = aliased(Job)
        # `+ 0` steers the planner to the few unfinished jobs, away from the dataset's history.
        rival = exists().where(other.dataset_id + 0 == Job.dataset_id, other.queue == queue)
        running = rival.where(has_status(Status.RUNNING, other))
        earlier = rival.where(has_status(Status.QUEUED, other), other.id < Job.id)
        jobs = jobs.where(~running, ~earlier)
    return jobs.order_by(Job.id)


@cache
def _oldest_due(queue: Queue, most: int) -> Select[int, str, int]:
    return _due_ids(queue).with_only_columns(Job.id, Job.kind, Job.attempts).limit(most)


def _take(session: Session, ids: Sequence[int], lease: float) -> list[Job]:
    take = update(Job).where(dialect.among(session, Job.id, ids)).returning(Job)
    take = take.values(
        status=Status.RUNNING,
        attempts=Job.attempts + 1,
        worker=process_name(),
        lease_until=Now(lease),
        started_at=func.coalesce(Job.started_at, Now()),
    )
    return sorted(session.scalars(take, execution_options=NO_SYNC), key=lambda job: job.id)
