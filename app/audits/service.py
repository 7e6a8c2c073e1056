from sqlalchemy.orm import Session

from app.audits.schemas import Finding
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset
from app.datasets.tags import missing_tags
from app.jobs.models import Queue
from app.jobs.submission import JobPlan

AUDIT_JOB = "audit"


def plan_audit(session: Session, dataset: Dataset) -> JobPlan:
    lock_open_dataset(session, dataset.id)
    missing_tags(session, dataset.project_id, Finding)
    return JobPlan(
        AUDIT_JOB,
        Queue.BULK,
        counts=["pairs", "tagged", "cleared"],
        project_slug=dataset.project.slug,
        dataset_id=dataset.id,
    )
