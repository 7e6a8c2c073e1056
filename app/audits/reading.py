"""The first phase: sketch every pair, in parts that each commit as a step."""

import time

import numpy as np
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from app.audits.models import AuditPart
from app.audits.phases import progress
from app.audits.sketches import SKETCH, Sketches, sketch
from app.datasets.counts import counts_of
from app.datasets.models import Facet, Pair
from app.db.batching import rows_per_batch
from app.jobs.run import JobRun

PAGE_ROWS = 250
PART_SECONDS = 0.5


def read_sketches(run: JobRun) -> Sketches:
    """It goes on from the last part that any attempt stored."""
    with run.step() as step:
        left_by_others = AuditPart.dataset_id == run.dataset_id, AuditPart.job_id != run.job.id
        step.session.connection().execute(delete(AuditPart).where(*left_by_others))
        stored = select(func.max(AuditPart.last_pair_id), func.sum(AuditPart.pair_count))
        last_id, count = step.session.execute(stored.filter_by(dataset_id=run.dataset_id)).one()
        [origins] = counts_of(step.session, Facet.ORIGIN, [run.dataset_id]).values()
    last_id, done = last_id or 0, int(count or 0)
    page_rows = _page_rows(run)
    while len(part := _sketch_after(run, last_id, page_rows)):
        last_id, done = int(part["id"][-1]), done + len(part)
        total = max(done, sum(origins.values()))
        with run.step(run.checkpoint + 1) as step:
            _store(step.session, run, part)
            step.count(pairs=done - step.job.counts["pairs"])
            step.progress(*progress("reading", done, total))
    return _load(run, done)


def discard_parts(session: Session, run: JobRun) -> None:
    parts = delete(AuditPart).filter_by(dataset_id=run.dataset_id, job_id=run.job.id)
    session.connection().execute(parts)


def _page_rows(run: JobRun) -> int:
    pairs = select(Pair).filter_by(dataset_id=run.dataset_id)
    with run.runtime.db.read() as session:
        fit = rows_per_batch(session, pairs, (Pair.anchor, Pair.positive, Pair.negative))
    return min(PAGE_ROWS, fit)


def _sketch_after(run: JobRun, last_id: int, page_rows: int) -> Sketches:
    fields = select(Pair.id, Pair.key, Pair.anchor, Pair.positive, Pair.negative)
    page = fields.filter_by(dataset_id=run.dataset_id).order_by(Pair.id).limit(page_rows)
    pages, deadline = [np.zeros(0, SKETCH)], time.monotonic() + PART_SECONDS
    with run.runtime.db.read() as session:
        while pairs := session.connection().execute(page.where(Pair.id > last_id)).all():
            pages.append(sketch(pairs))
            last_id = pairs[-1].id
            if time.monotonic() > deadline:
                break
    return np.concatenate(pages)


def _store(session: Session, run: JobRun, part: Sketches) -> None:
    row = {
        "dataset_id": run.dataset_id,
        "job_id": run.job.id,
        "last_pair_id": int(part["id"][-1]),
        "pair_count": len(part),
        "sketches": part.tobytes(),
    }
    session.connection().execute(insert(AuditPart), row)


def _load(run: JobRun, count: int) -> Sketches:
    """A part at a time, so that the sketches are never in memory twice."""
    sketches, done, last_id = np.zeros(count, SKETCH), 0, 0
    parts = select(AuditPart.sketches).filter_by(dataset_id=run.dataset_id, job_id=run.job.id)
    first = parts.order_by(AuditPart.last_pair_id).limit(1)
    while done < count:
        with run.runtime.db.read() as session:
            stored = session.scalars(first.where(AuditPart.last_pair_id > last_id)).one()
        part = np.frombuffer(stored, SKETCH)
        sketches[done : done + len(part)] = part
        done, last_id = done + len(part), int(part["id"][-1])
        run.report(*progress("reading", count, count))
    return sketches
