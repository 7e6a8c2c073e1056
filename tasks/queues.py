"""Filling an annotation queue with the spans that match a filter."""

from sqlalchemy import select

from app.annotations.on_spans import AnnotationsOnSpans
from app.db import dialect
from app.jobs.run import JobRun
from app.queues import service
from app.queues.service import FILL_JOB, ITEMS_PER_STEP
from app.traces import filters
from app.traces.models import Span
from tasks.registry import handles


@handles(FILL_JOB)
def fill_queue(run: JobRun) -> None:
    """Newest first. The checkpoint is the id of the oldest span so far."""
    params, owner_id = FILL_JOB.params_of(run.job), run.job.owner_id
    while not run.job.finished_at:
        left = params.limit - run.job.counts["matched"] if params.limit else None
        most = min(left or ITEMS_PER_STEP, ITEMS_PER_STEP)
        with run.runtime.db.read() as session:  # a search can be slow, so it holds no lock
            found = filters.newest_ids(
                session, AnnotationsOnSpans(), owner_id, params.filter, most, run.checkpoint or None
            )
        with run.step(found[-1] if found else None) as step:
            queue = service.lock(step.session, owner_id, params.queue_id)
            still_there = select(Span.key).where(dialect.among(step.session, Span.id, found))
            span_keys = step.session.scalars(still_there.order_by(Span.id.desc())).all()
            added = service.add(step.session, queue, span_keys)
            step.count(matched=len(span_keys), added=added, duplicates=len(span_keys) - added)
            matched = step.job.counts["matched"]
            if len(found) < most or matched == params.limit:
                step.progress("writing", matched, matched, 1)
                step.finish({"queue_id": str(queue.id)})
            else:
                step.progress(
                    "writing", matched, None, matched / params.limit if params.limit else 0
                )
