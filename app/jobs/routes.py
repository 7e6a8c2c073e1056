from flask import Response, request

from app.accounts.service import Caller
from app.core.errors import Busy
from app.core.runtime import Runtime
from app.db.engine import Database
from app.http.capacity import Capacity, spooled
from app.http.pagination import Page
from app.http.routing import ANY_KEY, Router, provider
from app.jobs import rejects, service
from app.jobs.batches import JSON_LINES
from app.jobs.intake import QUEUES, Accepted, Intake
from app.jobs.models import Job, Queue
from app.jobs.queue import InputExpired, JobNotCancellable, JobNotRetryable, cancel, retry
from app.jobs.schemas import JobOut, JobQuery, RejectOut, RejectQuery
from app.jobs.waiting import PREFER_WAIT, seconds_to_wait, wait_for

router = Router("jobs")

JOB = "/api/v1/jobs/<id:job_id>"


@provider()
def job_in_path(db: Database, caller: Caller, job_id: int) -> Job:
    with db.read() as session:
        return service.get_job(session, caller, job_id)


@router.get("/api/v1/jobs", scopes=ANY_KEY)
def list_jobs(db: Database, caller: Caller, query: JobQuery) -> Page[JobOut]:
    """List jobs, newest first."""
    with db.read() as session:
        return service.list_jobs(session, caller, query)


@router.get(JOB, scopes=ANY_KEY, statuses=[200, 304], headers={"Prefer": PREFER_WAIT})
def get_job(db: Database, job: Job) -> JobOut | Response:
    """Read a job.

    Send its `ETag` back in `If-None-Match` to get 304 while nothing has changed.
    """
    job = wait_for(db, job, seconds_to_wait())
    with db.read() as session:
        [shown] = service.describe(session, [job])
    response = Response(shown.model_dump_json(), content_type="application/json")
    response.add_etag()
    response.make_conditional(request)
    return response


@router.get(f"{JOB}/rejects", scopes=ANY_KEY, produces=["text/csv", JSON_LINES], errors=[Busy])
def list_rejects(
    db: Database, capacity: Capacity, job: Job, query: RejectQuery
) -> Page[RejectOut] | Response:
    """List the rows that a job left out."""
    name = f"job-{job.id}-rejects"
    if query.format == "csv":
        return capacity.download(spooled(rejects.as_csv(db, job)), f"{name}.csv", "text/csv")
    if query.format == "jsonl":
        return capacity.download(
            spooled(rejects.as_json_lines(db, job)), f"{name}.jsonl", JSON_LINES
        )
    with db.read() as session:
        return service.list_rejects(session, job, query)


@router.post(f"{JOB}/cancel", errors=[JobNotCancellable])
def cancel_job(db: Database, caller: Caller, job_id: int) -> JobOut:
    """Stop a job at its next step.

    What it wrote stays, and is counted.
    """
    with db.write() as session:
        job = service.get_job(session, caller, job_id, lock=True)
        cancel(session, job)
        return service.describe(session, [job])[0]


@router.post(f"{JOB}/retry", statuses=QUEUES, errors=[JobNotRetryable, InputExpired])
def retry_job(runtime: Runtime, intake: Intake, job: Job) -> Accepted:
    """Resume a failed or cancelled job from its last step."""
    has_input = job.input_key is None or runtime.storage.exists(job.input_key)
    with runtime.db.write() as session:
        job = service.get_job(session, intake.caller, job.id, lock=True)
        retry(session, job, has_input=has_input)
    intake.waker.wake(Queue(job.queue))
    return intake.answer(job)
