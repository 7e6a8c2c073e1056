"""Logs and counts what happens to jobs.

It listens to the ORM, so every place that ends a job is covered, and only commits are told of.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import structlog
from prometheus_client import Counter, Histogram
from sqlalchemy import event, inspect
from sqlalchemy.orm import Session

from app.core.metrics import REGISTRY
from app.jobs.models import Job, Status

log = structlog.get_logger()

_ENDED = Counter("feedline_jobs_ended", "Jobs that ended.", ["kind", "status"], registry=REGISTRY)
_REQUEUED = Counter(
    "feedline_jobs_requeued",
    "Attempts that were handed back or failed, after which the job was queued again.",
    ["kind"],
    registry=REGISTRY,
)
_ROWS = Counter(
    "feedline_rows", "What jobs added to their counts.", ["kind", "count"], registry=REGISTRY
)
_SECONDS = Histogram(
    "feedline_job_seconds",
    "The time from a job's acceptance to its end.",
    ["kind"],
    buckets=[0.05, 0.1, 0.25, 1, 5, 15, 60, 300, 1800],
    registry=REGISTRY,
)


@event.listens_for(Job, "after_update")
def _note_changes(_mapper: Any, _connection: Any, job: Job) -> None:
    state = inspect(job)
    assert state.session is not None
    notes: list[Callable[[], None]] = state.session.info.setdefault(__name__, [])
    if before := state.attrs.counts.history.deleted:
        notes.append(partial(_count_rows, job.kind, before[0], job.counts))
    if before := state.attrs.status.history.deleted:
        if job.finished_at:
            notes.append(partial(_tell_of_end, job))
        elif before[0] == Status.RUNNING:
            notes.append(partial(_tell_of_requeue, job))


@event.listens_for(Session, "after_commit")
def _tell(session: Session) -> None:
    if not session.in_nested_transaction():
        for note in session.info.pop(__name__, ()):
            note()


def _count_rows(kind: str, before: Mapping[str, int], after: Mapping[str, int]) -> None:
    for name, count in after.items():
        if (more := count - before.get(name, 0)) > 0:
            _ROWS.labels(kind, name).inc(more)


def _tell_of_end(job: Job) -> None:
    assert job.finished_at is not None
    seconds = (job.finished_at - job.created_at).total_seconds()
    _ENDED.labels(job.kind, job.status).inc()
    _SECONDS.labels(job.kind).observe(seconds)
    # Only the code: an error's message can quote the owner's data.
    error = {"error": job.error["error"]} if job.error else {}
    outcome = {"status": job.status, "seconds": round(seconds, 3), "counts": job.counts, **error}
    log.info("job ended", job_id=job.id, kind=job.kind, attempts=job.attempts, **outcome)


def _tell_of_requeue(job: Job) -> None:
    _REQUEUED.labels(job.kind).inc()
    log.info(
        "job requeued", job_id=job.id, kind=job.kind, attempts=job.attempts, failures=job.failures
    )
