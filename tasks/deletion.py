"""Deleting a dataset, a project, or the spans that match a filter."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from app.annotations import deleting as annotations
from app.annotations import writing
from app.annotations.on_spans import AnnotationsOnSpans
from app.datasets.bulk import CountChanged
from app.datasets.models import Dataset, Project
from app.db import dialect
from app.db.purging import Purge, models_deleted_with
from app.db.tables import With
from app.deletion import datasets
from app.deletion.jobs import (
    DATASET_JOB,
    PROJECT_JOB,
    SPANS_JOB,
    DeletionParams,
    SpanDeletionParams,
)
from app.jobs import erasing as jobs
from app.jobs.models import EXPIRED_INPUT, Job, StoredReject
from app.jobs.run import JobRun, Step
from app.playground import deleting as indexes
from app.queues import deleting as queues
from app.traces import deleting as spans
from app.traces import filters
from app.traces.ids import PREFIXES_AT_ONCE
from app.traces.models import Span
from app.traces.service import lock_feedback
from tasks.registry import handles

HIDDEN = 1  # the first checkpoint; each step after it adds one
SPANS_PER_READ = 50_000


@handles(DATASET_JOB)
@handles(PROJECT_JOB)
def delete_datasets(run: JobRun) -> None:
    """They are hidden first, so nobody sees or adds to what is half gone."""
    params = DATASET_JOB.params_of(run.job)
    if params.asked.dry_run:
        _count_datasets(run, params)
        return
    if not run.checkpoint:
        with run.step(HIDDEN) as step:
            found = datasets.lock_targets(step.session, params)
            datasets.hide(step.session, params, found)
            step.count(datasets=len(found))
    with run.runtime.db.read() as session:
        dataset_ids = datasets.hidden_ids(session, params)
        left = _count_rows(run, session, dataset_ids)
    with run.step() as step:
        step.progress("deleting", step.job.done, step.job.done + left.total(), 0)
    for dataset_id in dataset_ids:
        _delete_dataset(run, dataset_id, keep_jobs=params.asked.if_empty)
    of_project = [] if params.dataset_id else models_deleted_with(With.PROJECT)
    for model in of_project:
        _purge(run, Purge(model, model.__table__.c.project_id == params.project_id))
    with run.step() as step:
        if of_project:
            step.session.execute(delete(Project).filter_by(id=params.project_id))
        step.finish({"dry_run": False})


def _count_datasets(run: JobRun, params: DeletionParams) -> None:
    with run.step() as step:
        dataset_ids = [one.id for one in datasets.lock_targets(step.session, params)]
    with run.runtime.db.snapshot() as session:
        counts = _count_rows(run, session, dataset_ids)
    with run.step() as step:
        step.count(datasets=len(dataset_ids), **counts)
        step.finish({"dry_run": True})


def _count_rows(run: JobRun, session: Session, dataset_ids: Sequence[int]) -> Counter[str]:
    counts = Counter[str]()
    for purge in (purge for dataset_id in dataset_ids for purge in _purges(dataset_id)):
        if purge.table.name in run.job.counts:
            counts[purge.table.name] += purge.count(session)
    return counts


def _purges(dataset_id: int) -> Iterator[Purge]:
    models = models_deleted_with(With.DATASET)
    return (Purge(model, model.of_dataset(dataset_id)) for model in models)


def _delete_dataset(run: JobRun, dataset_id: int, *, keep_jobs: bool) -> None:
    its_jobs = (Job.dataset_id == dataset_id) & (Job.kind != DATASET_JOB.name)
    _stop_jobs(run, its_jobs)
    drop_index(run, dataset_id)
    for purge in _purges(dataset_id):
        _purge(run, purge)
    if not keep_jobs:
        _stop_jobs(run, its_jobs)
        with run.runtime.db.read() as session:
            with_rejects = session.scalars(
                select(Job.id).where(its_jobs, Job.reject_count > 0)
            ).all()
        for job_id in with_rejects:
            _purge(run, Purge(StoredReject, StoredReject.job_id == job_id))
        _purge(run, Purge(Job, its_jobs))
    with run.step() as step:
        step.session.execute(delete(Dataset).filter_by(id=dataset_id))


def _stop_jobs(run: JobRun, which: ColumnElement[bool]) -> None:
    unfinished = select(Job).where(which, Job.finished_at.is_(None)).order_by(Job.id).limit(500)
    while True:
        with run.step() as step:
            found = step.session.scalars(unfinished.with_for_update(key_share=True)).all()
            for job in found:
                jobs.stop(step.session, job)
        if not found:
            return


def _purge(run: JobRun, purge: Purge) -> None:
    """Files go before the rows that name them, so that a kill in between leaves none behind."""
    while not purge.is_done:
        with run.runtime.db.read() as session:
            files = purge.find_next(session)
        for key in set(files) - {EXPIRED_INPUT}:
            run.runtime.storage.delete(key)
        with run.step(run.checkpoint + 1) as step:
            deleted = purge.delete_next(step.session)
            if purge.table.name in step.job.counts:
                step.count(**{purge.table.name: deleted})
                _advance(step, deleted)


def _advance(step: Step, more: int) -> None:
    done = step.job.done + more
    total = max(step.job.total or 0, done)
    step.progress("deleting", done, total, 0.99 * done / (total or 1))


def drop_index(run: JobRun, dataset_id: int) -> None:
    """With its files and this host's copy. The next search builds it again."""
    with run.step() as step:
        for key in indexes.drop(step.session, dataset_id):
            run.runtime.storage.delete(key)
    indexes.remove_copy(run.runtime, dataset_id)


@handles(SPANS_JOB)
def delete_matching_spans(run: JobRun) -> None:
    """Newest first. The checkpoint is the id of the oldest span so far."""
    params, owner_id = SPANS_JOB.params_of(run.job), run.job.owner_id
    found = _matching_spans(run, params)
    total, expected = run.job.done + len(found), params.expected_count
    # Once part of it is applied, only more spans than were agreed to are a reason to stop.
    if expected is not None and (total > expected or (total < expected and not run.checkpoint)):
        raise CountChanged(
            f"{total:,} spans match, not {expected:,}, so they were not deleted. "
            "Look at them again, and repeat the request if it still applies.",
            [{"count": total}],
        )
    with run.step() as step:
        step.set_result({"action": params.action, "dry_run": params.dry_run})
        step.progress("deleting", step.job.done, total, 0)
    for start in range(0, len(found), PREFIXES_AT_ONCE):
        part = found[start : start + PREFIXES_AT_ONCE]
        with run.step(part[-1]) as step:
            session = step.session
            lock_feedback(session, owner_id)
            keys = session.scalars(
                select(Span.key).where(dialect.among(session, Span.id, part))
            ).all()
            step.count(
                spans=len(keys),
                annotations=annotations.count_on(session, keys),
                evaluations=spans.count_evaluations(session, keys),
            )
            if not params.dry_run:
                writing.void_queued(session, owner_id, keys)
                delete_with_feedback(session, owner_id, keys)
            _advance(step, len(part))


def _matching_spans(run: JobRun, params: SpanDeletionParams) -> list[int]:
    found, wanted = list[int](), (AnnotationsOnSpans(), run.job.owner_id, params.filter)
    while True:
        before = found[-1] if found else run.checkpoint or params.before
        with run.runtime.db.read() as session:
            found += (more := filters.newest_ids(session, *wanted, SPANS_PER_READ, before))
        if len(more) < SPANS_PER_READ:
            return found
        run.report("finding", run.job.done, None, 0)


def delete_with_feedback(session: Session, owner_id: int, prefixes: Sequence[bytes]) -> None:
    """Spans and all that hangs on them, by the keys of traces or spans. Hold `lock_feedback`."""
    writing.erase_spans(session, owner_id, prefixes)
    queues.remove_spans(session, prefixes)
    spans.delete_spans(session, owner_id, prefixes)
