"""Annotation jobs: requests for one span, drained in groups, and batches of any length."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sqlalchemy.orm import Session

from app.accounts.service import Caller, caller_of_key, callers_by_key
from app.annotations import service, tables, writing
from app.annotations.jobs import BATCH_JOB, REQUEST_JOB
from app.annotations.schemas import AnnotationItem
from app.annotations.writing import Write, Written
from app.core.errors import Conflict, FeedlineError
from app.core.runtime import Runtime
from app.imports.options import ReadOptions
from app.imports.reading import open_records
from app.jobs.batches import Chunk, in_chunks, read_chunks
from app.jobs.rejects import Reject
from app.jobs.run import JobRun, Step
from app.traces.instants import to_micros
from tasks.registry import handles

CHUNK_ROWS = 2000


class TraceDeleted(Conflict):
    code = "trace_deleted"


_VOIDED = TraceDeleted(
    "The span or its trace was deleted while this was queued, so it was not stored."
)


@handles(REQUEST_JOB)
def apply_requests(runtime: Runtime, session: Session, steps: Sequence[Step]) -> None:
    """Owners go in order of id, so that two groups cannot wait for each other's locks."""
    in_order = sorted(steps, key=lambda step: step.job.owner_id)
    for owner_id, of_owner in groupby(in_order, lambda step: step.job.owner_id):
        checked = _check_requests(session, owner_id, list(of_owner))
        writes: list[Write] = []
        clearings: list[Write] = []
        for step, of_job in checked:
            (clearings if step.job.params["all_reviewers"] else writes).extend(of_job)
        written = writing.apply(session, owner_id, writes, clearings)
        for step, of_job in checked:
            rejects = _count(step, of_job, written)
            step.reject(rejects)
            step.count(rows=len(of_job), rejected=len(rejects))
            step.progress("writing", len(of_job), len(of_job), 1)


@handles(BATCH_JOB)
def apply_batch(run: JobRun) -> None:
    with run.runtime.db.read() as session:
        author = caller_of_key(session, run.job.key_id)
    params = BATCH_JOB.params_of(run.job)
    is_lines = params.is_rewritten or not params.is_table
    for chunk in read_chunks(run, AnnotationItem, CHUNK_ROWS) if is_lines else _read_table(run):
        writes = _check_chunk(run, author, chunk, params.is_table)
        with chunk.step() as step:
            written = writing.apply(step.session, step.job.owner_id, writes)
            chunk.rejects += _count(step, writes, written)


def _check_requests(
    session: Session, owner_id: int, steps: Sequence[Step]
) -> list[tuple[Step, list[Write]]]:
    """Again, since a retried job may have lost its definition. A bad job fails alone."""
    authors = callers_by_key(session, {step.job.key_id for step in steps})
    requests = []
    for step in steps:
        try:
            params = REQUEST_JOB.params_of(step.job)
            requests.append((step, service.items_of(params, authors[step.job.key_id])))
        except FeedlineError as error:
            step.fail(error)
    checker = service.Checker(session, owner_id, [item for _, items in requests for item in items])
    checked = []
    for step, items in requests:
        sent = authors[step.job.key_id], to_micros(step.job.created_at), step.job.id
        try:
            checked.append(
                (step, [checker.write_of(it, *sent, n) for n, it in enumerate(items, 1)])
            )
        except FeedlineError as error:
            step.fail(error)
    return checked


def _read_table(run: JobRun) -> Iterator[Chunk[AnnotationItem]]:
    with run.open_input() as file:
        records = open_records(file, ReadOptions(), run.runtime.limits)
        lines = tables.as_lines(records)
        yield from in_chunks(run, lines, records.fraction, AnnotationItem, CHUNK_ROWS)


def _check_chunk(
    run: JobRun, author: Caller, chunk: Chunk[AnnotationItem], is_table: bool
) -> list[Write]:
    """Outside the step, to hold no lock: no definition can narrow while a batch is unfinished."""
    with run.runtime.db.read() as session:
        items = [item.value for item in chunk.items]
        checker = service.Checker(session, author.owner_id, items, from_table=is_table)
    accepted_at, job_id = to_micros(run.job.created_at), run.job.id
    writes = []
    for item in chunk.items:
        try:
            writes.append(checker.write_of(item.value, author, accepted_at, job_id, item.line))
        except FeedlineError as error:
            chunk.reject(item, error)
    return writes


def _count(step: Step, writes: Sequence[Write], written: Written) -> list[Reject]:
    """Count the writes that were applied or are pending. Returns a reject for each of the rest."""
    voided = [write for write in writes if write in written.voided] if written.voided else []
    pending = sum(write.slot in written.pending for write in writes)
    pending -= sum(write.slot in written.pending for write in voided)
    step.count(applied=len(writes) - pending - len(voided), pending=pending)
    return [Reject.of(write.position, _VOIDED, write.trace_id) for write in voided]
