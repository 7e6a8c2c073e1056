"""A search that finds its index behind has a job queued. Nothing else does, so a dataset that
nobody searches costs nothing.

The job belongs to the install and to no dataset: it is in no owner's list, counts toward no
limit, waits for no import of the dataset, and keeps none from being archived.
"""

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.db.dialect import Now, upsert
from app.db.engine import Database
from app.jobs.kinds import Keep, Kind
from app.jobs.models import UNFINISHED, Job, Queue, Status
from app.jobs.queue import submit
from app.jobs.service import describe
from app.playground.models import SearchIndex
from app.playground.schemas import IndexOut

PAUSE_AFTER_FAILURE_SECONDS = 30.0


class IndexParams(BaseModel):
    dataset_id: int


INDEX_JOB = Kind("search_index", Queue.BULK, IndexParams, retention=Keep.USUAL_DAYS, visible=False)


def ensure_job(db: Database, dataset_id: int) -> Job:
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


def report(session: Session, job: Job) -> IndexOut:
    [shown] = describe(session, [job])
    return IndexOut(
        behind=True, fraction=job.fraction, waiting_for=shown.waiting_for, error=shown.error
    )


def _standing_job(session: Session, dataset_id: int) -> Job | None:
    """The latest, unless it is time for another."""
    latest = select(Job).join(SearchIndex, SearchIndex.job_id == Job.id)
    just_failed = (Job.status == Status.FAILED) & (
        Job.finished_at > Now(-PAUSE_AFTER_FAILURE_SECONDS)
    )
    standing = latest.where(Job.status.in_(UNFINISHED) | just_failed)
    return session.scalar(standing.where(SearchIndex.dataset_id == dataset_id))
