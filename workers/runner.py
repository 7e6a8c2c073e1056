"""Claims jobs and runs their handlers, until nothing is due."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

import structlog
from sqlalchemy.orm import Session

from app.core.errors import FeedlineError
from app.core.runtime import Runtime
from app.db import dialect
from app.jobs import claims
from app.jobs.kinds import KINDS
from app.jobs.models import Job, Queue, Status
from app.jobs.queue import count_failure, end, hand_back
from app.jobs.run import Interrupted, JobRun, Step
from tasks.registry import HANDLERS
from workers.heartbeat import heartbeat

GATHER_SECONDS = 0.02  # for each job of the last group
MAX_GATHER_SECONDS = 0.2

log = structlog.get_logger()

Transition = Callable[[Session, Job, datetime], None]


class Runner:
    def __init__(self, runtime: Runtime, queue: Queue, stopping: Callable[[], bool]) -> None:
        self.runtime, self.stopping = runtime, stopping
        settings = runtime.settings
        self.slots = settings.bulk_slots if queue == Queue.BULK else settings.feedback_slots
        self.claimer = claims.Claimer(runtime.db, queue, list(HANDLERS), self.slots)

    def drain(self) -> None:
        while not self.stopping():
            jobs = self.claimer.claim(self.runtime.settings.lease_seconds)
            if not jobs:
                return
            with structlog.contextvars.bound_contextvars(job_id=jobs[0].id, kind=jobs[0].kind):
                self._attempt(jobs)

    def _attempt(self, jobs: Sequence[Job]) -> None:
        try:
            if KINDS[jobs[0].kind].group_size > 1:
                self._run_group(jobs)
            else:
                self._run_alone(jobs[0])
        except Interrupted:
            self._settle(jobs, hand_back)
        except Exception as error:
            self._settle(jobs, _after(error, alone=len(jobs) == 1))

    def _run_alone(self, job: Job) -> None:
        log.info("job started", attempts=job.attempts, checkpoint=job.checkpoint)
        run = JobRun(self.runtime, job, self.stopping)
        with heartbeat(self.runtime, [job], lambda: run.last_active):
            HANDLERS[job.kind](run)
        if run.job.status == Status.RUNNING:
            self._settle([job], lambda session, job, now: end(session, job, Status.SUCCEEDED, now))

    def _run_group(self, jobs: Sequence[Job]) -> None:
        start = time.monotonic()
        with heartbeat(self.runtime, jobs, lambda: start), self.runtime.db.write() as session:
            held, now = claims.lock_held(session, jobs), dialect.now(session)
            steps = [Step(session, job) for job in held if not job.cancel_requested_at]
            HANDLERS[jobs[0].kind](self.runtime, session, steps)
            for job in held:
                if job.status == Status.RUNNING:
                    status = Status.CANCELLED if job.cancel_requested_at else Status.SUCCEEDED
                    end(session, job, status, now)
        if len(jobs) < KINDS[jobs[0].kind].group_size:  # a larger group costs less for each job
            time.sleep(min(GATHER_SECONDS * len(jobs), MAX_GATHER_SECONDS))

    def _settle(self, jobs: Sequence[Job], transition: Transition) -> None:
        """If even this fails, the lease runs out and a relay requeues the jobs."""
        with self.runtime.db.write() as session:
            now = dialect.now(session)
            for job in claims.lock_held(session, jobs):
                transition(session, job, now)


def _after(error: Exception, *, alone: bool) -> Transition:
    if isinstance(error, FeedlineError) and alone:
        return lambda session, job, now: end(session, job, Status.FAILED, now, error)
    log.error("attempt failed", exc_info=error)
    # Only the type: the text of a driver's error can hold addresses and other owners' data.
    cause = f"the worker met {type(getattr(error, 'orig', error)).__name__}"
    return partial(count_failure, cause=cause, back_off=alone)
