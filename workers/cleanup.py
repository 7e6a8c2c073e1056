"""Removes what is no longer kept. Each duty is safe to repeat, to race and to kill half-way.

These know no feature. A feature adds a duty of its own with `tasks.registry.cleans_up`.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

import structlog
from sqlalchemy import ColumnElement, delete, func, select, update

from app.core.runtime import Runtime
from app.core.schemas import MAX_ID
from app.core.settings import Settings
from app.db import dialect
from app.db.dialect import Now
from app.db.tables import expiry_columns, file_columns
from app.jobs.claims import NO_SYNC
from app.jobs.kinds import KINDS, Keep
from app.jobs.models import EXPIRED_INPUT, Job, StoredReject
from app.jobs.run import Step
from tasks.registry import FEATURE_DUTIES

PAUSE_SECONDS = 3600
JOBS_PER_STEP = 500
REJECTS_PER_STEP = 50_000
KEPT_REJECTS = 1000
# A file is stored before the row that names it commits, so a young one may yet be wanted.
UNNAMED_FILE_GRACE = timedelta(days=1)

log = structlog.get_logger()


def forget_jobs(runtime: Runtime) -> int:
    """Those past their kind's retention, with their rejects and idempotency keys."""
    kinds_by_age = defaultdict(list)
    for kind in KINDS.values():
        if isinstance(kind.retention, timedelta):
            kinds_by_age[kind.retention].append(kind.name)
        elif kind.retention == Keep.USUAL_DAYS:
            kinds_by_age[_usual_age(runtime)].append(kind.name)
    removed = 0
    for age, kinds in kinds_by_age.items():
        for ids in _old_jobs(runtime, Job.kind.in_(kinds) & Job.input_key.is_(None), age):
            with runtime.db.write() as session:
                forget = delete(Job).where(Job.id.in_(ids), _ended_before(age)).returning(Job.id)
                gone = session.scalars(forget, execution_options=NO_SYNC).all()
                rejects = delete(StoredReject).where(StoredReject.job_id.in_(gone))
                session.execute(rejects, execution_options=NO_SYNC)
            removed += len(gone)
    return removed


def expire_inputs(runtime: Runtime) -> int:
    expired, age = 0, _usual_age(runtime)
    for ids in _old_jobs(runtime, Job.input_key != EXPIRED_INPUT, age):
        with runtime.db.write() as session:
            expire = update(Job).where(Job.id.in_(ids), _ended_before(age))
            expire = expire.values(input_key=EXPIRED_INPUT)
            expired += session.connection().execute(expire).rowcount
    return expired


def trim_rejects(runtime: Runtime) -> int:
    """An old job keeps its counts, and enough rejects to show what was wrong."""
    removed, age = 0, _usual_age(runtime)
    for ids in _old_jobs(runtime, Job.reject_count > KEPT_REJECTS, age):
        for job_id in ids:
            with runtime.db.write() as session:
                old = select(Job).where(Job.id == job_id, _ended_before(age))
                if job := session.scalar(old.with_for_update(key_share=True)):
                    most = min(job.reject_count - KEPT_REJECTS, REJECTS_PER_STEP)
                    Step(session, job).drop_rejects(most)
                    removed += most
    return removed


def forget_temporary_rows(runtime: Runtime) -> int:
    removed = 0
    for column in expiry_columns():
        with runtime.db.write() as session:
            old = delete(column.table).where(column < _ago(_usual_age(runtime)))
            removed += session.connection().execute(old).rowcount
    return removed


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
    forget_temporary_rows,
    remove_unnamed_files,
)


def clean_up(runtime: Runtime) -> None:
    for duty in (*DUTIES, *FEATURE_DUTIES):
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


def _usual_age(runtime: Runtime) -> timedelta:
    return timedelta(days=runtime.settings.keep_days)


def _ago(age: timedelta) -> Now:
    return Now(-age.total_seconds())


def _ended_before(age: timedelta) -> ColumnElement[bool]:
    """Check it again when writing: a retry may have come in between."""
    return Job.finished_at < _ago(age)


def _old_jobs(
    runtime: Runtime, condition: ColumnElement[bool], age: timedelta
) -> Iterator[Sequence[int]]:
    """Some ids at a time, until no old job meets the condition."""
    # Ids rise with time, so this spares a walk over the recent jobs, which are most of the table.
    recent = select(Job.id).where(Job.created_at >= _ago(age)).order_by(Job.id).limit(1)
    below = Job.id < func.coalesce(recent.correlate(None).scalar_subquery(), MAX_ID)
    old = select(Job.id).where(below, _ended_before(age), condition).order_by(Job.id)
    while True:
        with runtime.db.read() as session:
            ids = session.scalars(old.limit(JOBS_PER_STEP)).all()
        if not ids:
            return
        yield ids
