"""Putting a job in the table: once for each idempotency key, and within the owner's limit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.core.errors import Busy, Conflict
from app.db.tables import Json
from app.jobs.models import Job, Queue, Status, has_status


class IdempotencyConflict(Conflict):
    """This `Idempotency-Key` was used for another request."""

    code = "idempotency_conflict"


class TooManyJobs(Busy):
    """The owner has as many queued jobs as the limit allows."""

    code = "too_many_jobs"


@dataclass(frozen=True)
class JobPlan:
    """What a feature asks to have done. `kind` names its handler in `tasks`."""

    kind: str
    queue: Queue
    params: Json = field(default_factory=dict)
    counts: Sequence[str] = ()  # the names that the job's counts have from the start
    project_slug: str | None = None
    dataset_id: int | None = None
    input_key: str | None = None


class Idempotency(NamedTuple):
    key: str
    fingerprint: bytes


_FILLED_IN = (column for column in Job.__table__.c if column.server_default or column.default)
_INSERT = insert(Job).returning(Job.id, *_FILLED_IN)


def submit(
    session: Session, caller: Caller, plan: JobPlan, idempotency: Idempotency | None = None
) -> Job:
    values = vars(plan) | {
        "counts": dict.fromkeys(plan.counts, 0),
        "owner_id": caller.owner_id,
        "key_id": caller.key_id,
        "idempotency_key": idempotency and idempotency.key,
        "fingerprint": idempotency and idempotency.fingerprint,
    }
    # Through the connection: the ORM's own insert takes twice as long, and holds the write lock.
    return Job(**values, **session.connection().execute(_INSERT, values).one()._asdict())


def find_repeat(session: Session, caller: Caller, idempotency: Idempotency | None) -> Job | None:
    if idempotency is None:
        return None
    keyed = select(Job).filter_by(owner_id=caller.owner_id, idempotency_key=idempotency.key)
    job = session.scalar(keyed)
    hidden = job and caller.scope == "feedback" and job.key_id != caller.key_id
    if job and (hidden or job.fingerprint != idempotency.fingerprint):
        raise IdempotencyConflict(
            "This Idempotency-Key was used for another request. Send a new key with this one."
        )
    return job


class QueueLimit:
    """Counts an owner's queued jobs only when enough ids have been given out for it to matter."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._safe_up_to: dict[int, int] = {}

    def check(self, session: Session, new: Job) -> None:
        if new.id <= self._safe_up_to.get(new.owner_id, self._limit):
            return
        count = select(func.count()).where(Job.owner_id == new.owner_id, has_status(Status.QUEUED))
        room = self._limit - session.scalars(count).one()
        if room < 0:
            raise TooManyJobs(
                f"{self._limit:,} jobs are queued already, which is the limit. "
                "Wait for the workers, or raise FEEDLINE_MAX_QUEUED_JOBS."
            )
        self._safe_up_to[new.owner_id] = new.id + room
