"""Claims jobs and runs their handlers, until nothing is due."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import structlog

from app.core.errors import FeedlineError
from app.core.runtime import Runtime
from app.db import dialect
from app.jobs import claims
from app.jobs.models import Job, Queue, Status
from app.jobs.run import Interrupted, JobRun, Step
from tasks.registry import GROUP_HANDLERS, HANDLERS
from workers.heartbeat import heartbeat

GATHER_SECONDS = 0.02  # for each job of the last group
MAX_GATHER_SECONDS = 0.2

log = structlog.get_logger()

Outcome = Callable[[Job, datetime], None]


@dataclass(frozen=True)
class Runner:
    runtime: Runtime
    queue: Queue
    stopping: Callable[[], bool]

    def drain(self) -> None:
        lease = self.runtime.settings.lease_seconds
        while not self.stopping():
            jobs = claims.claim(self.runtime.db, self.queue, lease, GROUP_HANDLERS)
            if not jobs:
                return
            with structlog.contextvars.bound_contextvars(job_id=jobs[0].id, kind=jobs[0].kind):
                self._attempt(jobs)

    def _attempt(self, jobs: Sequence[Job]) -> None:
        try:
            if jobs[0].kind in GROUP_HANDLERS:
                self._run_group(jobs)
            else:
                self._run_alone(jobs[0])
        except Interrupted:
            self._settle(jobs, claims.hand_back)
        except Exception as error:
            self._settle(jobs, _outcome_of(error, alone=len(jobs) == 1))

    def _run_alone(self, job: Job) -> None:
        log.info("job started", attempts=job.attempts, checkpoint=job.checkpoint)
        run = JobRun(self.runtime, job, self.stopping)
        with heartbeat(self.runtime, [job], lambda: run.last_active):
            HANDLERS[job.kind](run)
        if run.job.status == Status.RUNNING:
            self._settle([job], lambda job, now: claims.end(job, Status.SUCCEEDED, now))

    def _run_group(self, jobs: Sequence[Job]) -> None:
        start = time.monotonic()
        with heartbeat(self.runtime, jobs, lambda: start), self.runtime.db.write() as session:
            held, now = claims.lock_held(session, jobs), dialect.now(session)
            steps = [Step(session, job) for job in held if not job.cancel_requested_at]
            GROUP_HANDLERS[jobs[0].kind](self.runtime, session, steps)
            for job in held:
                if job.status == Status.RUNNING:
                    status = Status.CANCELLED if job.cancel_requested_at else Status.SUCCEEDED
                    claims.end(job, status, now)
        if len(jobs) < claims.GROUP_SIZE:  # a larger next group costs less for each of its jobs
            time.sleep(min(GATHER_SECONDS * len(jobs), MAX_GATHER_SECONDS))

    def _settle(self, jobs: Sequence[Job], outcome: Outcome) -> None:
        """If even this fails, the lease runs out and a relay requeues the jobs."""
        with self.runtime.db.write() as session:
            now = dialect.now(session)
            for job in claims.lock_held(session, jobs):
                outcome(job, now)


def _outcome_of(error: Exception, *, alone: bool) -> Outcome:
    if isinstance(error, FeedlineError) and alone:
        return lambda job, now: claims.end(job, Status.FAILED, now, error)
    log.error("attempt failed", exc_info=error)
    # Only the type: the text of a driver's error can hold addresses and other owners' data.
    cause = f"the worker met {type(getattr(error, 'orig', error)).__name__}"
    return partial(claims.count_failure, cause=cause, back_off=alone)
