"""The stages of an erasure that delete: searches, then feedback, then what the database retains."""

import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from sqlalchemy import select, update

from app.accounts.person import unname_revoked_keys
from app.annotations import deleting as annotations
from app.annotations import writing
from app.datasets.service import lock_even_if_deleted
from app.db import dialect, purging
from app.deletion.jobs import ERASURE_JOB
from app.deletion.scope import Scope
from app.jobs import erasing as jobs
from app.jobs.models import Job, Status, has_status
from app.jobs.run import JobRun
from app.queues import deleting as queues
from app.searches import erasing as searches
from app.traces import deleting as spans
from app.traces.service import lock_feedback
from app.versions.service import FREEZE_JOB
from tasks.deletion import delete_with_feedback, drop_index

T = TypeVar("T")

ROWS_PER_STEP = 1000
SLOWEST_REWRITE = 5_000_000  # bytes a second


def erase_searches(run: JobRun, scope: Scope) -> None:
    for dataset_id, events in scope.events.items():
        run.report("erasing searches", 0, None, 0.5)
        with run.runtime.db.read() as session:
            signals = searches.signals_of(session, scope.person, events)
            reviewed = searches.reviewed_by(session, scope.person, dataset_id)
        for some_signals in _in_parts(signals):
            with run.step() as step:
                lock_even_if_deleted(step.session, dataset_id)
                searches.delete_signals(step.session, dataset_id, some_signals)
        for some_reviews in _in_parts(reviewed):
            with run.step() as step:
                lock_even_if_deleted(step.session, dataset_id)
                searches.unname_reviews(step.session, dataset_id, some_reviews)
        for some_events in events.in_parts():
            with run.step() as step:
                lock_even_if_deleted(step.session, dataset_id)
                searches.delete_events(step.session, events, some_events)
    for dataset_id in ERASURE_JOB.params_of(run.job).affected:
        _restart_freezes(run, dataset_id)
        drop_index(run, dataset_id)  # an update would only mark its texts as removed


def erase_feedback(run: JobRun, scope: Scope) -> None:
    person, owner_id = scope.person, run.job.owner_id
    run.report("erasing feedback", 0, None, 0.6)
    with run.runtime.db.read() as session:
        slots = [found.slot for found in annotations.written_by(session, person)]
    for part in _in_parts(slots):
        with run.step() as step:
            writing.erase_slots(step.session, owner_id, part)
    is_done = "reviewer" in person.spared
    while not is_done:
        with run.step() as step:
            lock_feedback(step.session, owner_id)
            is_done = queues.erase_some_turns(step.session, person)
    for prefixes in scope.traces.in_parts():
        with run.step() as step:
            lock_feedback(step.session, owner_id)
            spans.forget_problems(step.session, owner_id, prefixes)
            delete_with_feedback(step.session, owner_id, prefixes)
    with run.step() as step:
        spans.forget_user(step.session, person)
        if ERASURE_JOB.params_of(run.job).reviewer:
            unname_revoked_keys(step.session, person)


def erase_remains(run: JobRun) -> None:
    """SQLite's file and log. PostgreSQL's dead rows go with its own vacuum."""
    db, lease = run.runtime.db, run.runtime.settings.lease_seconds
    with run.step() as step:
        if not dialect.is_sqlite(step.session):
            return
        step.progress("compacting", 0, None, 0.9)
    with db.alone() as session:
        # No worker can renew its lease meanwhile, and none must be taken for dead.
        leases, execute = (
            update(Job).where(has_status(Status.RUNNING)),
            session.connection().execute,
        )
        longest = purging.sqlite_bytes(session) / SLOWEST_REWRITE
        execute(leases.values(lease_until=dialect.Now(lease + longest)))
        purging.rewrite_sqlite_file(session)
    while True:
        with db.alone() as session:
            if purging.empty_sqlite_log(session):
                return
        time.sleep(0.5)
        run.report("waiting for readers", 0, None, 0.95)


def _restart_freezes(run: JobRun, dataset_id: int) -> None:
    """One that is running reads the pairs as they were when it began."""
    with run.step() as step:
        running = select(Job).filter_by(dataset_id=dataset_id, kind=FREEZE_JOB.name)
        running = running.where(has_status(Status.RUNNING)).with_for_update(key_share=True)
        for job in step.session.scalars(running).all():
            jobs.restart(step.session, job)


def _in_parts(entries: Sequence[T]) -> Iterator[Sequence[T]]:
    return (entries[at : at + ROWS_PER_STEP] for at in range(0, len(entries), ROWS_PER_STEP))
