"""Recording a batch of end users' signals."""

from app.datasets.service import lock_open_dataset
from app.jobs.run import JobRun
from app.searches import signals
from app.searches.events import load_events, read_event_chunks
from app.searches.schemas import SignalIn
from app.searches.signals import SIGNALS_JOB, Sent
from tasks.registry import handles

CHUNK_ROWS = 1000


@handles(SIGNALS_JOB)
def record_signals(run: JobRun) -> None:
    for chunk in read_event_chunks(run, SignalIn, CHUNK_ROWS):
        with chunk.step() as step:
            session, dataset_id = step.session, run.dataset_id
            lock_open_dataset(session, dataset_id)
            events = load_events(session, dataset_id, {item.value.event_id for item in chunk.items})
            sent = chunk.sift(
                signals.check(item.value, events.get(item.value.event_id))
                or Sent(item.value, step.job.id, item.line)
                for item in chunk.items
            )
            created = signals.record(session, dataset_id, sent)
            signals.refresh_suggested(session, dataset_id, events)
            pending = sum(one.signal.event_id not in events for one in sent)
            step.count(created=created, duplicates=len(sent) - created, pending=pending)
