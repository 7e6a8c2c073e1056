from dataclasses import replace
from hashlib import sha256

from sqlalchemy.orm import Session

from app.datasets.bulk import CountChanged
from app.datasets.paths import DATASET, PROJECT
from app.datasets.service import default_dataset, get_dataset
from app.deletion import datasets, jobs
from app.deletion.datasets import DatasetIsDefault, DatasetNotArchived, HasVersions, NotEmpty
from app.deletion.schemas import DeleteQuery, ErasureIn, SpanDeletionIn
from app.http.routing import Router
from app.jobs.intake import QUEUES, Accepted, Intake
from app.jobs.kinds import JobPlan

router = Router("deleting")


# These two look their target up only for a new job: a repeat may come after it is gone.
@router.delete(
    DATASET, statuses=QUEUES, errors=[DatasetIsDefault, DatasetNotArchived, HasVersions, NotEmpty]
)
def delete_dataset(
    intake: Intake, owner_slug: str, project_slug: str, dataset_id: int, query: DeleteQuery
) -> Accepted:
    """Delete an archived dataset, with its pairs, corpus, retrieval events, jobs and files."""

    def plan(session: Session) -> JobPlan:
        dataset = get_dataset(session, intake.caller, owner_slug, project_slug, dataset_id)
        return datasets.plan(session, dataset, query, whole=False)

    return intake.queue(plan)


@router.delete(PROJECT, statuses=QUEUES, errors=[HasVersions, NotEmpty])
def delete_project(
    intake: Intake, owner_slug: str, project_slug: str, query: DeleteQuery
) -> Accepted:
    """Delete a project, with all of its datasets, tags and uploads."""

    def plan(session: Session) -> JobPlan:
        default = default_dataset(session, intake.caller, owner_slug, project_slug)
        return datasets.plan(session, default, query, whole=True)

    return intake.queue(plan)


@router.post("/api/v1/spans/bulk", statuses=QUEUES, errors=[CountChanged])
def delete_spans(intake: Intake, body: SpanDeletionIn) -> Accepted:
    """Delete the spans that match a filter, with their annotations and evaluations.

    Spans that arrive after the request stay.
    """
    owner_id = intake.caller.owner_id
    return intake.queue(lambda session: jobs.plan_span_deletion(session, owner_id, body))


@router.post("/api/v1/erasures", statuses=QUEUES)
def erase_person(intake: Intake, body: ErasureIn) -> Accepted:
    """Erase one person's annotations, signals, traces and retrieval events, and every copy.

    The job's `result` names the pairs that stay for another supplier, and the frozen versions
    that hold a pair of theirs.
    """
    if key := intake.idempotency_key:  # it is stored, and may well be made from the id
        intake = replace(intake, idempotency_key=sha256(key.encode()).hexdigest())
    return intake.queue(lambda session: jobs.plan_erasure(body))
