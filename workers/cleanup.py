"""Removes what is no longer kept. Each duty is safe to repeat, to race and to kill half-way.

Pairs, versions, annotations, their tombstones and promotion records are never touched.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

import structlog
from sqlalchemy import ColumnElement, delete, func, select, update

from app.core.runtime import Runtime
from app.core.schemas import MAX_ID
from app.core.settings import Settings
from app.db import dialect
from app.db.dialect import Now
from app.db.tables import file_columns
from app.imports.models import Upload
from app.jobs.claims import NO_SYNC
from app.jobs.models import EXPIRED_INPUT, Job, Queue, StoredReject
from app.jobs.run import Step
from app.playground.catching_up import INDEX_JOB

PAUSE_SECONDS = 3600
JOBS_PER_STEP = 500
REJECTS_PER_STEP = 50_000
KEPT_REJECTS = 1000
# A file is stored before the row that names it commits, so a young one may yet be wanted.
UNNAMED_FILE_GRACE = timedelta(days=1)

log = structlog.get_logger()


def forget_jobs(runtime: Runtime) -> int:
    """With their rejects and idempotency keys. Owners' bulk jobs stay for good."""
    removed = 0
    for ids in _old_jobs(runtime, (Job.queue == Queue.FEEDBACK) | (Job.kind == INDEX_JOB)):
        with runtime.db.write() as session:
            forget = delete(Job).where(Job.id.in_(ids), _is_old(runtime)).returning(Job.id)
            gone = session.scalars(forget, execution_options=NO_SYNC).all()
            rejects = delete(StoredReject).where(StoredReject.job_id.in_(gone))
            session.execute(rejects, execution_options=NO_SYNC)
        removed += len(gone)
    return removed


def expire_inputs(runtime: Runtime) -> int:
    expired = 0
    for ids in _old_jobs(runtime, Job.input_key != EXPIRED_INPUT):
        with runtime.db.write() as session:
            expire = update(Job).where(Job.id.in_(ids), _is_old(runtime))
            expire = expire.values(input_key=EXPIRED_INPUT)
            expired += session.connection().execute(expire).rowcount
    return expired


def trim_rejects(runtime: Runtime) -> int:
    """An old job keeps its counts, and enough rejects to show what was wrong."""
    removed = 0
    for ids in _old_jobs(runtime, Job.reject_count > KEPT_REJECTS):
        for job_id in ids:
            with runtime.db.write() as session:
                old = select(Job).where(Job.id == job_id, _is_old(runtime))
                if job := session.scalar(old.with_for_update(key_share=True)):
                    most = min(job.reject_count - KEPT_REJECTS, REJECTS_PER_STEP)
                    Step(session, job).drop_rejects(most)
                    removed += most
    return removed


def forget_uploads(runtime: Runtime) -> int:
    """An import has a copy of its own."""
    with runtime.db.write() as session:
        old = delete(Upload).where(Upload.created_at < _cutoff(runtime))
        return session.connection().execute(old).rowcount


def remove_unnamed_files(runtime: Runtime) -> int:
    """Those of the duties above, and whatever a crash left behind."""
    removed = 0
    for prefix, columns in file_columns().items():
        with runtime.db.read() as session:
            before = dialect.now(session) - UNNAMED_FILE_GRACE
            named = (select(column).where(column.startswith(prefix)) for column in columns)
            kept = {key for keys in named for key in session.scalars(keys)}
        removed += runtime.storage.remove_all_but(kept, prefix, before)
    return removed


DUTIES: Sequence[Callable[[Runtime], int]] = (
    forget_jobs,
    expire_inputs,
    trim_rejects,
    forget_uploads,
    remove_unnamed_files,
)


def clean_up(runtime: Runtime) -> None:
    for duty in DUTIES:
        try:
            if count := duty(runtime):
                log.info("cleaned up", duty=duty.__name__, count=count)
        except Exception as error:
            log.warning("clean-up failed", duty=duty.__name__, cause=str(error))


def keep_clean(settings: Settings) -> None:
    runtime = Runtime(settings)
    while True:
        clean_up(runtime)
        runtime.db.close()
        time.sleep(PAUSE_SECONDS)


def _cutoff(runtime: Runtime) -> Now:
    return Now(-timedelta(days=runtime.settings.keep_days).total_seconds())


def _is_old(runtime: Runtime) -> ColumnElement[bool]:
    """Ask again when writing: a retry may have come in between."""
    return Job.finished_at < _cutoff(runtime)


def _old_jobs(runtime: Runtime, condition: ColumnElement[bool]) -> Iterator[Sequence[int]]:
    """Some ids at a time, until no old job meets the condition."""
    # Ids rise with time, so this spares a walk over the recent jobs, which are most of the table.
    recent = select(Job.id).where(Job.created_at >= _cutoff(runtime)).order_by(Job.id).limit(1)
    below = Job.id < func.coalesce(recent.correlate(None).scalar_subquery(), MAX_ID)
    old = select(Job.id).where(below, _is_old(runtime), condition).order_by(Job.id)
    while True:
        with runtime.db.read() as session:
            ids = session.scalars(old.limit(JOBS_PER_STEP)).all()
        if not ids:
            return
        yield ids
