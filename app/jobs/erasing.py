"""Taking data out of jobs, whether they are queued, running or ended. Each takes a locked job."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.core.errors import FeedlineError
from app.db import dialect
from app.jobs.batches import Erased
from app.jobs.models import EXPIRED_INPUT, Job, Status, StoredReject
from app.jobs.queue import end, hand_back

_ERASED = Erased.by_request()


def lock(session: Session, job_id: int) -> Job | None:
    return session.scalar(select(Job).filter_by(id=job_id).with_for_update(key_share=True))


def restart(session: Session, job: Job) -> None:
    """Whatever a running attempt has read, it can commit nothing more. The next one goes on."""
    if job.status == Status.RUNNING:
        hand_back(session, job, dialect.now(session))


def stop(session: Session, job: Job, error: FeedlineError | None = None) -> None:
    """End it at once, without waiting for its worker to notice."""
    if job.finished_at is None:
        status = Status.FAILED if error else Status.CANCELLED
        end(session, job, status, dialect.now(session), error)


def drop_params(session: Session, job: Job) -> None:
    """It keeps its counts, and can never run again."""
    stop(session, job, _ERASED)
    if job.status != Status.SUCCEEDED:
        job.input_key = EXPIRED_INPUT
    if job.error:  # its message may quote a value
        job.error, job.error_status = _ERASED.body(), _ERASED.status
    job.params = {}


def blank_rejects(session: Session, job_id: int, positions: Sequence[int]) -> None:
    """They keep their line and their code, so every row is still accounted for."""
    these = update(StoredReject).where(dialect.among(session, StoredReject.position, positions))
    blank = {"message": _ERASED.message, "excerpt": "", "record": "", "advice": ""}
    session.connection().execute(these.filter_by(job_id=job_id).values(blank))
