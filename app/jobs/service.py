"""Finding and showing jobs and their rejects."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import Select, exists, select, text
from sqlalchemy.orm import Session, defer

from app.accounts.service import Caller
from app.core.errors import NotFound
from app.http.pagination import Page, PageQuery, fetch_page
from app.jobs.kinds import KINDS
from app.jobs.models import (
    UNFINISHED,
    Job,
    Queue,
    Status,
    StoredReject,
    has_status,
)
from app.jobs.rejects import advice_of
from app.jobs.schemas import JobOut, JobQuery, RejectOut, WaitingFor
from app.jobs.worker_registry import is_served


def get_job(session: Session, caller: Caller, job_id: int, *, lock: bool = False) -> Job:
    statement = _visible_to(caller).where(Job.id == job_id)
    job = session.scalar(statement.with_for_update(key_share=True) if lock else statement)
    if job is None:
        raise NotFound(f"No job has the id {job_id}. GET /api/v1/jobs lists them.")
    return job


def list_jobs(session: Session, caller: Caller, query: JobQuery) -> Page[JobOut]:
    statement = _listed(caller, query)
    jobs, cursor = fetch_page(session, statement, Job.id, query, newest_first=True)
    return Page[JobOut](data=describe(session, jobs), next_cursor=cursor)


def describe(session: Session, jobs: Sequence[Job]) -> list[JobOut]:
    queues = {job.queue for job in jobs if job.status in UNFINISHED}
    live = {queue for queue in queues if is_served(session, queue)}
    return [JobOut.of(job, _waiting_for(job, live)) for job in jobs]


def has_unfinished_bulk_job(session: Session, dataset_id: int) -> bool:
    unfinished = has_status(Status.QUEUED) | has_status(Status.RUNNING)
    found = exists().where(Job.dataset_id == dataset_id, Job.queue == Queue.BULK, unfinished)
    return bool(session.scalar(select(found)))


def list_rejects(session: Session, job: Job, query: PageQuery) -> Page[RejectOut]:
    statement = select(StoredReject).where(StoredReject.job_id == job.id)
    rejects, cursor = fetch_page(session, statement, StoredReject.position, query)
    shown = [RejectOut.model_validate(vars(one) | advice_of(one.advice)) for one in rejects]
    return Page[RejectOut](data=shown, next_cursor=cursor)


def _listed(caller: Caller, query: JobQuery) -> Select[Job]:
    """Each filter is worded so that a partial index serves it."""
    jobs = _visible_to(caller, by_index=query.status not in UNFINISHED)
    jobs = jobs.filter_by(**query.model_dump(include={"dataset_id", "kind"}, exclude_none=True))
    if query.kind is not None and not (query.kind in KINDS and KINDS[query.kind].frequent):
        jobs = jobs.where(text("NOT frequent"))
    if query.project is not None:
        jobs = jobs.where(Job.project_slug == query.project)
    if query.status is not None:
        jobs = jobs.where(has_status(query.status))
    return jobs.where(Job.queue.in_(Queue)) if query.status in UNFINISHED else jobs


def _visible_to(caller: Caller, *, by_index: bool = True) -> Select[Job]:
    """`+ 0` steers the planner away from the owner's history."""
    jobs = select(Job).options(defer(Job.params))
    jobs = jobs.where((Job.owner_id if by_index else Job.owner_id + 0) == caller.owner_id)
    if caller.scope != "write":
        jobs = jobs.where(Job.kind.not_in([one.name for one in KINDS.values() if one.writers_only]))
    return jobs.where(Job.key_id == caller.key_id) if caller.scope == "feedback" else jobs


def _waiting_for(job: Job, live: set[str]) -> WaitingFor | None:
    if job.status in UNFINISHED and job.queue not in live:
        return "worker"
    if job.status != Status.QUEUED:
        return None
    return "retry" if job.retry_at and job.retry_at > datetime.now(UTC) else "turn"
