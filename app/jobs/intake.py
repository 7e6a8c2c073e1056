"""The HTTP side of queuing: idempotency, the owner's limit, and the answer."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import orjson
import structlog
from flask import Response, request
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.accounts.service import Caller, caller_of_key
from app.core.errors import Busy, Conflict, FeedlineError, InvalidRequest
from app.core.runtime import Runtime
from app.core.storage import StoredFile
from app.db.group_commit import GroupCommit
from app.http.bodies import read_body
from app.http.capacity import Capacity
from app.http.error_responses import error_response
from app.http.routing import Later, Reply, provider
from app.jobs import service
from app.jobs.kinds import JobPlan
from app.jobs.models import Job, Queue, Status, has_status
from app.jobs.queue import Idempotency, submit
from app.jobs.run import AllRejected
from app.jobs.schemas import JobOut
from app.jobs.waiting import PREFER_WAIT, seconds_to_wait, wait_for
from app.jobs.wakeups import Waker


class IdempotencyConflict(Conflict):
    """This `Idempotency-Key` was used for another request."""

    code = "idempotency_conflict"


class TooManyJobs(Busy):
    """The owner has as many queued jobs as the limit allows."""

    code = "too_many_jobs"


def find_repeat(session: Session, caller: Caller, idempotency: Idempotency | None) -> Job | None:
    if idempotency is None:
        return None
    keyed = select(Job).filter_by(owner_id=caller.owner_id, idempotency_key=idempotency.key)
    job = session.scalar(keyed)
    if job and (job.fingerprint != idempotency.fingerprint or _is_foreign(session, caller, job)):
        raise IdempotencyConflict(
            "This Idempotency-Key was used for another request. Send a new key with this one."
        )
    return job


def _is_foreign(session: Session, caller: Caller, job: Job) -> bool:
    """A `feedback` key sees no other key's job, and its own must not stand in for a reviewer's."""
    if job.key_id == caller.key_id:
        return False
    return "feedback" in (caller.scope, caller_of_key(session, job.key_id).scope)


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


QUEUES = (202, 200)  # the statuses of a route that queues

Accepted = Later[Reply[JobOut] | Response]
Planner = Callable[[Session], JobPlan]


class JobCancelled(Conflict):
    """The job that this request waited for was cancelled."""

    code = "job_cancelled"


@dataclass(frozen=True)
class Intake:
    runtime: Runtime
    caller: Caller
    limit: QueueLimit
    waker: Waker
    capacity: Capacity
    idempotency_key: str | None
    commits: GroupCommit | None = None  # for a plan that only reads, and not from the request
    accepted_status: int = 202  # for a client that did not ask to wait

    def queue(self, plan: Planner, file: StoredFile | None = None, wait: int = 0) -> Accepted:
        return self.answer(self.submit(plan, file), wait)

    def submit(self, plan: Planner, file: StoredFile | None = None, *, sent: bool = True) -> Job:
        """Commit the job that `plan` gives, in the transaction in which it checks and locks.

        A repeat gets its first job, and `plan` is not asked. `file` is this request's stored body,
        which is removed if no job comes of it. After a database fault it stays, since the commit
        may have gone through. A file that was named and not `sent` is no part of the request.
        """

        def sized(session: Session) -> JobPlan:
            planned = plan(session)
            return (
                replace(planned, input_bytes=planned.input_bytes or file.size) if file else planned
            )

        try:
            job, used = self._submit_once(sized, self._idempotency(file if sent else None))
        except FeedlineError:
            self._discard(file)
            raise
        if not used:
            self._discard(file)
        job.params = {}  # they may be large, and a request that waits has no use for them
        structlog.contextvars.bind_contextvars(job_id=job.id)
        self.waker.wake(Queue(job.queue))
        return job

    def answer(self, job: Job, wait: int = 0) -> Accepted:
        """The job, or its outcome if the client waits for it; `wait` is the route's default."""
        return Later(partial(self._answer, job, seconds_to_wait(wait)))

    def _answer(self, job: Job, seconds: int) -> Reply[JobOut] | Response:
        job = wait_for(self.runtime.db, job, seconds)
        headers = {"Location": f"/api/v1/jobs/{job.id}"}
        if seconds and job.status in (Status.FAILED, Status.CANCELLED):
            cancelled = JobCancelled(f"Job {job.id} was cancelled. Retry it to go on.")
            body = (job.error or cancelled.body()) | {"job_id": job.id}
            return error_response(body, job.error_status or cancelled.status, headers)
        with self.runtime.db.read() as session:
            [shown] = service.describe(session, [job])
        if not seconds:
            return Reply(shown, self.accepted_status, headers)
        return Reply(shown, 200 if job.status == Status.SUCCEEDED else 202, headers)

    def key_is_known(self) -> bool:
        """A repeat gets its first job even if it would be refused now, so refuse it only later."""
        if self.idempotency_key is None:
            return False
        keyed = {"owner_id": self.caller.owner_id, "idempotency_key": self.idempotency_key}
        with self.runtime.db.read() as session:
            return session.scalar(select(Job.id).filter_by(**keyed)) is not None

    def first_job(self) -> Job | None:
        """The job that this request repeats, for one that sends no file."""
        with self.runtime.db.read() as session:
            return find_repeat(session, self.caller, self._idempotency(None))

    def _submit_once(self, plan: Planner, idempotency: Idempotency | None) -> tuple[Job, bool]:
        def work(session: Session) -> tuple[Job, bool]:
            if first := find_repeat(session, self.caller, idempotency):
                return first, False
            job = submit(session, plan(session), self.caller, idempotency)
            self.limit.check(session, job)
            return job, True

        try:
            if self.commits:
                return self.commits.write(work)
            with self.runtime.db.write() as session:
                return work(session)
        except IntegrityError:  # a request with the same key committed in between
            with self.runtime.db.read() as session:
                if first := find_repeat(session, self.caller, idempotency):
                    return first, False
            raise

    def _idempotency(self, file: StoredFile | None) -> Idempotency | None:
        if self.idempotency_key is None:
            return None
        content = file.sha256 if file else _sha256(read_body(self.runtime.limits)).hex()
        asked = [request.method, request.path, sorted(request.args.lists()), content]
        if self.caller.name:  # the same body says something else under another name
            asked.append(self.caller.name)
        return Idempotency(self.idempotency_key, _sha256(orjson.dumps(asked)))

    def _discard(self, file: StoredFile | None) -> None:
        if file:
            self.runtime.storage.delete(file.key)


@provider(
    errors=[AllRejected, IdempotencyConflict, JobCancelled, TooManyJobs],
    headers={
        "Idempotency-Key": "The same key and request give the first job again.",
        "Prefer": PREFER_WAIT,
    },
)
def intake(
    runtime: Runtime, caller: Caller, limit: QueueLimit, waker: Waker, capacity: Capacity
) -> Intake:
    key = request.headers.get("Idempotency-Key")
    if key is not None and not re.fullmatch(r"[ -~]{1,255}", key):
        raise InvalidRequest("An Idempotency-Key is 1 to 255 printable ASCII characters.")
    return Intake(runtime, caller, limit, waker, capacity, key)


def _sha256(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
