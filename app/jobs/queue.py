"""A job's changes of state: submitted, handed back, retried and ended."""

from datetime import datetime
from typing import NamedTuple

import orjson
from sqlalchemy import insert
from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.core.errors import Conflict, FeedlineError, Unavailable
from app.db import dialect
from app.jobs.kinds import KINDS, Hook, JobPlan
from app.jobs.models import EXPIRED_INPUT, Job, Queue, Status

NO_OWNER = 0  # ids start at 1, so no key can see a job of this owner

_FILLED_IN = (column for column in Job.__table__.c if column.server_default or column.default)
_INSERT = insert(Job).returning(Job.id, *_FILLED_IN)
_BULK_END_LISTENERS: list[Hook] = []


class JobFailed(FeedlineError):
    """The job met the same trouble again and again."""

    status = 503
    code = "job_failed"


class JobNotRetryable(Conflict):
    """Only a failed or cancelled job can be retried."""

    code = "job_not_retryable"


class JobNotCancellable(Conflict):
    """The job would leave something half done."""

    code = "job_not_cancellable"


class InputExpired(Conflict):
    """The job's input is no longer kept."""

    code = "input_expired"


class Idempotency(NamedTuple):
    key: str
    fingerprint: bytes  # of the request


def submit(
    session: Session,
    plan: JobPlan,
    caller: Caller | None = None,
    idempotency: Idempotency | None = None,
) -> Job:
    """Insert the job. Only a kind that owners see has a `caller`."""
    assert plan.kind.visible == (caller is not None)
    size = plan.input_bytes
    if size is None and plan.kind.group_size > 1:
        size = len(orjson.dumps(plan.params))
    values = vars(plan) | {
        "kind": plan.kind.name,
        "input_bytes": size,
        "frequent": plan.kind.frequent,
        "counts": dict.fromkeys(plan.counts, 0),
        "owner_id": caller.owner_id if caller else NO_OWNER,
        "key_id": caller.key_id if caller else NO_OWNER,
        "idempotency_key": idempotency and idempotency.key,
        "fingerprint": idempotency and idempotency.fingerprint,
    }
    # Through the connection: the ORM's own insert takes twice as long, and holds the write lock.
    return Job(**values | session.connection().execute(_INSERT, values).one()._asdict())


def on_bulk_end(listener: Hook) -> Hook:
    """Call it in the transaction that ends an owner's bulk job. Feedback pays nothing for it.

    The API ends jobs too, so both `app.web` and a module of `tasks` must import the listener.
    """
    _BULK_END_LISTENERS.append(listener)
    return listener


def end(
    session: Session, job: Job, status: Status, now: datetime, error: FeedlineError | None = None
) -> None:
    """Every job ends here, inside the transaction that records its outcome."""
    job.status, job.lease_until, job.finished_at = status, None, now
    if status == Status.SUCCEEDED:
        job.fraction = 1.0
    if error:
        job.error, job.error_status = error.body(), error.status
    if on_end := KINDS[job.kind].on_end:
        on_end(session, job)
    if job.queue == Queue.BULK and job.owner_id != NO_OWNER:
        for listener in _BULK_END_LISTENERS:
            listener(session, job)


def hand_back(session: Session, job: Job, now: datetime) -> None:
    """Queue a running job again, unless it was cancelled meanwhile."""
    if job.cancel_requested_at:
        end(session, job, Status.CANCELLED, now)
    else:
        job.status, job.lease_until = Status.QUEUED, None


def count_failure(session: Session, job: Job, now: datetime, cause: str, *, back_off: bool) -> None:
    policy = KINDS[job.kind].retry
    job.failures += 1
    if job.failures >= policy.max_failures:
        message = (
            f"The job failed {job.failures} times in a row without progress: {cause}. "
            "The worker's log has more. Retry the job once that is mended."
        )
        end(session, job, Status.FAILED, now, JobFailed(message))
        return
    hand_back(session, job, now)
    job.retry_at = now + policy.delay(job.failures) if back_off else None


def cancel(session: Session, job: Job) -> None:
    """A locked job. One that has ended stays as it is, since a cancel may come just too late."""
    now = dialect.now(session)
    if job.finished_at is None and job.kind in KINDS and (on_cancel := KINDS[job.kind].on_cancel):
        on_cancel(session, job)
    if job.status == Status.QUEUED and job.kind in KINDS:
        end(session, job, Status.CANCELLED, now)
    elif job.finished_at is None:  # a worker that knows its kind ends it, at its next step
        job.cancel_requested_at, job.retry_at = now, None


def retry(session: Session, job: Job, *, has_input: bool) -> None:
    """Queue a locked job again, to go on from its checkpoint."""
    if job.kind not in KINDS:
        raise Unavailable("A newer Feedline made this job. Try again once the upgrade is complete.")
    if on_retry := KINDS[job.kind].on_retry:
        on_retry(session, job)
    if job.status not in (Status.FAILED, Status.CANCELLED):
        raise JobNotRetryable(f"Job {job.id} is {job.status}, so there is nothing to retry.")
    if not has_input or job.input_key == EXPIRED_INPUT:
        raise InputExpired(f"The input of job {job.id} is no longer kept. Send it again.")
    job.status, job.failures = Status.QUEUED, 0
    job.error = job.error_status = job.finished_at = job.retry_at = job.cancel_requested_at = None
