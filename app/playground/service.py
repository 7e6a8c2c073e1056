"""Answers a search from the index as it is, or after a short wait for it.

Only a search that finds its index behind queues the job, so a dataset that nobody searches costs
nothing. The job belongs to no dataset: it waits for no import, and keeps none from being archived.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.runtime import Runtime
from app.datasets.changelog import Watermark, current_watermark, has_few_changes
from app.db import dialect
from app.db.dialect import Now, upsert
from app.db.engine import Database
from app.http.capacity import free_room
from app.http.pagination import Page, rows_that_fit
from app.jobs.kinds import Keep, Kind
from app.jobs.models import UNFINISHED, Job, Queue, Status
from app.jobs.queue import submit
from app.jobs.service import describe
from app.jobs.waiting import wait_for
from app.jobs.wakeups import Waker
from app.playground import indexer
from app.playground.engine import Hit
from app.playground.index_store import open_index
from app.playground.models import SearchIndex
from app.playground.schemas import MAX_RANK, IndexOut, PassageOut, SearchOut, SearchQuery

PAUSE_AFTER_FAILURE_SECONDS = 30.0
BRIEF_WAIT_SECONDS = 2
FEW_PAIRS = 10_000  # so few are indexed well within that wait


class IndexParams(BaseModel):
    dataset_id: int


INDEX_JOB = Kind("search_index", Queue.BULK, IndexParams, retention=Keep.USUAL_DAYS, visible=False)


@dataclass(frozen=True)
class Searcher:
    runtime: Runtime
    waker: Waker
    dataset_id: int

    def search(self, query: SearchQuery, wait: int | None) -> SearchOut:
        """`wait` is in seconds. Without it, a search waits only for a small update."""
        with self.runtime.db.read() as session:
            wanted = current_watermark(session, self.dataset_id)
        start = time.monotonic()
        page, indexed = _rank(self.runtime, self.dataset_id, query)
        while wanted.is_after(indexed):
            job = _ensure_job(self.runtime.db, self.dataset_id)
            self.waker.wake(Queue.BULK)
            patience = self._patience(job, indexed) if wait is None else wait
            left = max(patience - (time.monotonic() - start), 0)
            free_room()  # or every large request would wait for this job too
            job = wait_for(self.runtime.db, job, left)
            if job.status != Status.SUCCEEDED:
                with self.runtime.db.read() as session:
                    return SearchOut(**dict(page), index=_index_behind(session, job))
            # A job that was running already may have set out for an earlier watermark.
            page, indexed = _rank(self.runtime, self.dataset_id, query)
        return SearchOut(**dict(page), index=IndexOut(behind=False, fraction=1))

    def _patience(self, job: Job, indexed: Watermark) -> int:
        """Don't wait for a job that is already overdue: that would slow every search."""
        with self.runtime.db.read() as session:
            is_young = (dialect.now(session) - job.created_at).total_seconds() < BRIEF_WAIT_SECONDS
            is_small = is_young and has_few_changes(session, self.dataset_id, indexed, FEW_PAIRS)
        return BRIEF_WAIT_SECONDS if is_small else 0


def _rank(
    runtime: Runtime, dataset_id: int, query: SearchQuery
) -> tuple[Page[PassageOut], Watermark]:
    """A page of the best passages, and the watermark of the index that gave them."""
    with open_index(runtime, dataset_id) as opened:
        if opened is None:
            return Page[PassageOut](data=[]), Watermark()
    start = int(query.cursor or 0)
    limit = min(query.limit, MAX_RANK - start)
    hits = opened.index.search(query.q, start, limit + 1)
    with runtime.db.read() as session:
        holders = [hit.holder for hit in hits[:limit]]
        sizes = indexer.sizes_of(session, dataset_id, holders)
        limit = rows_that_fit([sizes.get(holder, 0) for holder in holders])
        found = _still_there(session, dataset_id, hits[:limit], start + 1)
    cursor = str(start + limit) if len(hits) > limit and start + limit < MAX_RANK else None
    return Page[PassageOut](data=found, next_cursor=cursor), opened.watermark


def _still_there(
    session: Session, dataset_id: int, hits: Sequence[Hit], first_rank: int
) -> list[PassageOut]:
    """Texts come from the database, so even an index that is behind shows none that is gone."""
    current = indexer.of_holders(session, dataset_id, [hit.holder for hit in hits])
    texts = {(key, holder): text for key, holder, text in current}
    kept = (hit for hit in hits if (hit.key, hit.holder) in texts)
    return [
        PassageOut(
            rank=rank,
            text=texts[key, holder],
            score=round(score, 4),
            example_id=holder if holder > 0 else None,
        )
        for rank, (key, holder, score) in enumerate(kept, first_rank)
    ]


def _ensure_job(db: Database, dataset_id: int) -> Job:
    with db.read() as session:
        if job := _standing_job(session, dataset_id):
            return job
    with db.write() as session:
        session.execute(
            upsert(session, SearchIndex).values(dataset_id=dataset_id).on_conflict_do_nothing()
        )
        index = session.get_one(SearchIndex, dataset_id, with_for_update={"key_share": True})
        if job := _standing_job(session, dataset_id):
            return job
        job = submit(session, INDEX_JOB.plan(IndexParams(dataset_id=dataset_id)))
        index.job_id = job.id
        return job


def _index_behind(session: Session, job: Job) -> IndexOut:
    [shown] = describe(session, [job])
    return IndexOut(
        behind=True, fraction=job.fraction, waiting_for=shown.waiting_for, error=shown.error
    )


def _standing_job(session: Session, dataset_id: int) -> Job | None:
    """The latest job, if it is unfinished or has only just failed."""
    latest = select(Job).join(SearchIndex, SearchIndex.job_id == Job.id)
    just_failed = (Job.status == Status.FAILED) & (
        Job.finished_at > Now(-PAUSE_AFTER_FAILURE_SECONDS)
    )
    standing = latest.where(Job.status.in_(UNFINISHED) | just_failed)
    return session.scalar(standing.where(SearchIndex.dataset_id == dataset_id))
