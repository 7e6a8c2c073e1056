"""Annotation jobs: requests for one span, drained in groups, and batches of any length."""

from collections.abc import Sequence
from itertools import groupby

from sqlalchemy.orm import Session

from app.annotations import requests, writing
from app.annotations.checking import Checker, Write
from app.annotations.definitions import BATCH_JOB, REQUEST_JOB
from app.annotations.schemas import Item
from app.core.errors import FeedlineError
from app.core.runtime import Runtime
from app.jobs.batches import Chunk, read_chunks
from app.jobs.run import JobRun, Step
from app.traces.instants import to_micros
from tasks.registry import handles

CHUNK_ROWS = 2000


@handles(REQUEST_JOB)
def apply_requests(runtime: Runtime, session: Session, steps: Sequence[Step]) -> None:
    """Owners go in order of id, so that two groups cannot wait for each other's locks."""
    in_order = sorted(steps, key=lambda step: step.job.owner_id)
    for owner_id, of_owner in groupby(in_order, lambda step: step.job.owner_id):
        requests.apply(session, owner_id, list(of_owner))


@handles(BATCH_JOB)
def apply_batch(run: JobRun) -> None:
    for chunk in read_chunks(run, Item, CHUNK_ROWS):
        writes = _check(run, chunk)
        with chunk.step() as step:
            waiting = writing.apply(step.session, step.job.owner_id, writes)
            pending = sum(write.slot in waiting for write in writes)
            step.count(applied=len(writes) - pending, pending=pending)


def _check(run: JobRun, chunk: Chunk[Item]) -> list[Write]:
    """Outside the step, to hold no lock: no definition can narrow while a batch is unfinished."""
    with run.runtime.db.read() as session:
        checker = Checker(session, run.job.owner_id, [item.value for item in chunk.items])
    accepted_at, job_id = to_micros(run.job.created_at), run.job.id
    writes = []
    for item in chunk.items:
        try:
            writes.append(checker.write_of(item.value, accepted_at, job_id, item.line))
        except FeedlineError as error:
            chunk.reject(item, error)
    return writes
