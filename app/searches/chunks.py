"""Reading a batch whose items name events. A short line may name a very large one."""

from collections.abc import Iterator
from typing import TypeVar

from app.jobs.batches import Chunk, read_chunks
from app.jobs.run import JobRun
from app.searches.schemas import EventIn, PromotionItem
from app.searches.storage import stored_sizes

M = TypeVar("M", EventIn, PromotionItem)


def read_event_chunks(run: JobRun, model: type[M], max_rows: int) -> Iterator[Chunk[M]]:
    for chunk in read_chunks(run, model, max_rows):
        event_ids = [item.value.event_id for item in chunk.items]
        with run.runtime.db.read() as session:
            sizes = stored_sizes(session, run.dataset_id, event_ids)
        yield from chunk.split(sizes)
