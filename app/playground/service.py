"""Answering a search: from the index as it is, or after a short wait for it."""

import time
from dataclasses import dataclass

from app.core.runtime import Runtime
from app.datasets.changelog import Watermark, current_watermark, has_few_changes
from app.db import dialect
from app.http.capacity import Capacity
from app.jobs.models import Job, Queue, Status
from app.jobs.waiting import wait_for
from app.jobs.wakeups import Waker
from app.playground import catching_up
from app.playground.schemas import IndexOut, SearchOut, SearchQuery

BRIEF_WAIT_SECONDS = 2
FEW_PAIRS = 10_000  # so few are indexed well within that wait


@dataclass(frozen=True)
class Searcher:
    runtime: Runtime
    waker: Waker
    capacity: Capacity
    dataset_id: int

    def search(self, query: SearchQuery, wait: int | None) -> SearchOut:
        """Unless `wait` gives the seconds, it waits only for what takes a moment."""
        from app.playground.ranking import rank  # tantivy loads in a process that searches

        with self.runtime.db.read() as session:
            wanted = current_watermark(session, self.dataset_id)
        start = time.monotonic()
        page, indexed = rank(self.runtime, self.dataset_id, query)
        while wanted.is_after(indexed):
            job = catching_up.ensure_job(self.runtime.db, self.dataset_id)
            self.waker.wake(Queue.BULK)
            patience = self._patience(job, indexed) if wait is None else wait
            left = max(patience - (time.monotonic() - start), 0)
            job = wait_for(self.runtime.db, self.capacity, job, left)
            if job.status != Status.SUCCEEDED:
                with self.runtime.db.read() as session:
                    return SearchOut(**dict(page), index=catching_up.report(session, job))
            # A job that was running already may have set out for an earlier moment.
            page, indexed = rank(self.runtime, self.dataset_id, query)
        return SearchOut(**dict(page), index=IndexOut(behind=False, fraction=1))

    def _patience(self, job: Job, indexed: Watermark) -> int:
        """A job that has had its moment is held up, and waiting would slow every search."""
        with self.runtime.db.read() as session:
            is_young = (dialect.now(session) - job.created_at).total_seconds() < BRIEF_WAIT_SECONDS
            is_small = is_young and has_few_changes(session, self.dataset_id, indexed, FEW_PAIRS)
        return BRIEF_WAIT_SECONDS if is_small else 0
