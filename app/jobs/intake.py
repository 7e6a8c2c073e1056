"""The HTTP side of queuing: what every route that queues a job shares."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass

import orjson
import structlog
from flask import Response, request
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.core.errors import Conflict, FeedlineError, InvalidRequest
from app.core.runtime import Runtime
from app.core.storage import StoredFile
from app.db.group_commit import GroupCommit
from app.http.bodies import read_body
from app.http.capacity import Capacity
from app.http.error_responses import error_response
from app.http.routing import Reply, provider
from app.jobs import service
from app.jobs.models import Job, Queue, Status
from app.jobs.schemas import JobOut
from app.jobs.submission import (
    Idempotency,
    IdempotencyConflict,
    JobPlan,
    QueueLimit,
    TooManyJobs,
    find_repeat,
    submit,
)
from app.jobs.waiting import PREFER_WAIT, seconds_to_wait, wait_for
from app.jobs.wakeups import Waker

QUEUES = (202, 200)  # the statuses of a route that queues

Accepted = Reply[JobOut] | Response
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

    def queue(self, plan: Planner, file: StoredFile | None = None, wait: int = 0) -> Accepted:
        return self.answer(self.submit(plan, file), wait)

    def submit(self, plan: Planner, file: StoredFile | None = None, *, sent: bool = True) -> Job:
        """Commit the job that `plan` gives, in the transaction in which it checks and locks.

        A repeat gets its first job, and `plan` is not asked. `file` is this request's stored body,
        which is removed if no job comes of it. After a database fault it stays, since the commit
        may have gone through. A file that was named and not `sent` is no part of the request.
        """
        try:
            job, used = self._submit_once(plan, self._idempotency(file if sent else None))
        except FeedlineError:
            self._discard(file)
            raise
        if not used:
            self._discard(file)
        structlog.contextvars.bind_contextvars(job_id=job.id)
        self.waker.wake(Queue(job.queue))
        return job

    def answer(self, job: Job, wait: int = 0) -> Accepted:
        """202, or the job's outcome if the client waits for it; `wait` is the route's default."""
        seconds = seconds_to_wait(wait)
        job = wait_for(self.runtime.db, self.capacity, job, seconds)
        headers = {"Location": f"/api/v1/jobs/{job.id}"}
        if seconds and job.status in (Status.FAILED, Status.CANCELLED):
            cancelled = JobCancelled(f"Job {job.id} was cancelled. Retry it to go on.")
            body = (job.error or cancelled.body()) | {"job_id": job.id}
            return error_response(body, job.error_status or cancelled.status, headers)
        with self.runtime.db.read() as session:
            [shown] = service.describe(session, [job])
        return Reply(shown, 200 if seconds and job.status == Status.SUCCEEDED else 202, headers)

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
            job = submit(session, self.caller, plan(session), idempotency)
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
        return Idempotency(self.idempotency_key, _sha256(orjson.dumps(asked)))

    def _discard(self, file: StoredFile | None) -> None:
        if file:
            self.runtime.storage.delete(file.key)


@provider(
    errors=[IdempotencyConflict, JobCancelled, TooManyJobs],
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
