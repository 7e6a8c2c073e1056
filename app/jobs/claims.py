"""Claiming due jobs, and holding them by a lease. The attempt number is the fencing token."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, exists, func, or_, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import QueryableAttribute, Session, aliased

from app.core.settings import MIB
from app.db import dialect
from app.db.batching import split_by_size
from app.db.dialect import Now
from app.db.engine import PROCESS_FAMILY, Database, process_name
from app.jobs.kinds import KINDS
from app.jobs.models import Job, LiveWorker, Queue, Status, has_status
from app.jobs.queue import count_failure

SKIP_LOCKED: dict[str, Any] = {"key_share": True, "skip_locked": True, "of": Job}
NO_SYNC = {"synchronize_session": False}

GROUP_BYTES = 4 * MIB

_BEFORE_ALL_OWNERS = -1
_EXPIRED = (has_status(Status.RUNNING), Job.lease_until < Now())
_EXPIRED_WORKERS = select(Job.worker).where(*_EXPIRED).distinct()


class Claimer:
    """Takes jobs of the given kinds from one queue, and leaves other kinds to other workers.

    Owners take turns, in order of id. Each owner's jobs go in order of arrival. Feedback that
    was sent as a file may take long, so a worker runs one such job for each owner, and keeps one of
    its `slots` free of them.
    """

    def __init__(self, db: Database, queue: Queue, kinds: Sequence[str], slots: int = 1) -> None:
        self._db, self._queue = db, queue
        self._due = _due(queue, tuple(kinds), max(slots - 1, 1))
        self._first = self._due.limit(1).with_for_update(**SKIP_LOCKED)
        self._last_owner = _BEFORE_ALL_OWNERS

    def count_due(self, session: Session, most: int) -> int:
        from_start = {"after": _BEFORE_ALL_OWNERS}
        return len(session.connection().execute(self._due.limit(most), from_start).all())

    def claim(self, lease: float) -> Sequence[Job]:
        """The next job, with others of its kind if that runs in groups.

        A second attempt runs alone, so that one bad job cannot take a group down twice.
        """
        try:
            with self._db.write() as session:
                group = self._next_group(session, self._last_owner)
                if not group and self._last_owner != _BEFORE_ALL_OWNERS:
                    group = self._next_group(session, _BEFORE_ALL_OWNERS)
                if not group:
                    return []
                self._last_owner = group[-1].owner_id
                return _take(session, [job.id for job in group], lease)
        except IntegrityError:  # another job of that dataset began to run in between
            return []

    def _next_group(self, session: Session, after_owner: int) -> Sequence[Any]:
        execute, after = session.connection().execute, {"after": after_owner}
        first = execute(self._first, after).first()
        if first and first.input_key and self._queue == Queue.FEEDBACK:
            # Another of this worker's processes may be taking such a job just now.
            execute(select(LiveWorker.name).where(_ours(LiveWorker.name)).with_for_update())
            first = execute(self._first, after).first()
        if first is None:
            return []
        size = KINDS[first.kind].group_size
        if size == 1 or first.attempts:
            return [first]
        alike = self._due.where(Job.kind == first.kind, Job.attempts == 0)
        group = execute(alike.limit(size).with_for_update(**SKIP_LOCKED), after).all()
        return group[next(split_by_size([job.input_bytes or 0 for job in group], GROUP_BYTES))]


def held(jobs: Sequence[Job]) -> ColumnElement[bool]:
    """Matches those of these claims that still stand. Every write by a worker checks it."""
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


def expired_workers(session: Session) -> Sequence[Any]:
    """The names of the processes whose leases have run out."""
    return session.connection().scalars(_EXPIRED_WORKERS).all()


def requeue_expired(db: Database) -> None:
    """Jobs of a kind that this process does not know wait for one that does."""
    with db.read() as session:
        workers = expired_workers(session)
        for worker in workers:
            dialect.end_connections(session, worker)
    if not workers:
        return
    with db.write() as session:
        expired = select(Job).where(*_EXPIRED, Job.kind.in_(KINDS))
        now, cause = dialect.now(session), "its worker died or stopped answering"
        for job in session.scalars(expired.with_for_update(**SKIP_LOCKED)).all():
            count_failure(session, job, now, cause, back_off=False)


@cache
def _due(queue: Queue, kinds: tuple[str, ...], most_files: int) -> Select[*tuple[Any, ...]]:
    """The jobs that could be claimed now, of the owners whose id is above `after`."""
    jobs = select(
        Job.id, Job.owner_id, Job.kind, Job.attempts, Job.input_key, Job.input_bytes
    ).where(
        has_status(Status.QUEUED),
        Job.queue == queue,
        Job.owner_id > bindparam("after"),
        Job.kind.in_(kinds),
        or_(Job.retry_at.is_(None), Job.retry_at <= Now()),
    )
    other = aliased(Job)
    if queue == Queue.BULK:
        # `+ 0` steers the planner to the few unfinished jobs, away from the dataset's history.
        rival = exists().where(other.dataset_id + 0 == Job.dataset_id, other.queue == queue)
        running = rival.where(has_status(Status.RUNNING, other))
        earlier = rival.where(has_status(Status.QUEUED, other), other.id < Job.id)
        jobs = jobs.where(~running, ~earlier)
    else:
        files = [has_status(Status.RUNNING, other), other.queue == queue, _ours(other.worker)]
        files.append(other.input_key.is_not(None))
        has_slot = select(func.count()).where(*files).scalar_subquery() < most_files
        owner_has_one = exists().where(*files, other.owner_id + 0 == Job.owner_id)
        jobs = jobs.where(Job.input_key.is_(None) | (has_slot & ~owner_has_one))
    return jobs.order_by(Job.owner_id, Job.id)


def _ours(name: QueryableAttribute[Any]) -> ColumnElement[bool]:
    """Matches the names of the processes that were started with this one."""
    return name.endswith(PROCESS_FAMILY)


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
