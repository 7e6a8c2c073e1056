"""Recording a batch of retrieval events."""

from app.jobs.run import JobRun
from app.searches.events import note_progress, read_event_chunks
from app.searches.schemas import EventIn
from app.searches.service import EVENTS_JOB, record_events
from tasks.registry import handles

CHUNK_ROWS = 1000


@handles(EVENTS_JOB)
def record_batch(run: JobRun) -> None:
    for chunk in read_event_chunks(run, EventIn, CHUNK_ROWS):
        with chunk.step() as step:
            sent = [item.value for item in chunk.items]
            passed = chunk.sift(
                record_events(step.session, run.dataset_id, sent, run.runtime.limits)
            )
            created = sum(recorded.created for recorded in passed)
            step.count(created=created, duplicates=len(passed) - created)
            note_progress(step.session, step.job.counts["created"], created)
