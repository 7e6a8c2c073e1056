from sqlalchemy.orm import Session

from app.audits.schemas import Finding
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset
from app.datasets.tags import missing_tags
from app.jobs.kinds import JobPlan, Kind, NoParams
from app.jobs.models import Queue

AUDIT_JOB = Kind("audit", Queue.BULK, NoParams, counts=["pairs", "tagged", "cleared"])


def plan_audit(session: Session, dataset: Dataset) -> JobPlan:
    lock_open_dataset(session, dataset.id)
    missing_tags(session, dataset.project_id, Finding)
    return AUDIT_JOB.plan(NoParams(), dataset)
