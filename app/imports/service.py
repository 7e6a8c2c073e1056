"""What an import job is asked to do."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset
from app.imports.options import ImportOptions
from app.jobs.kinds import JobPlan, Kind
from app.jobs.models import Queue


class Source(BaseModel):
    filename: str | None
    size: int
    sha256: str


class ImportParams(BaseModel):
    source: Source
    options: ImportOptions


IMPORT_JOB = Kind(
    "import",
    Queue.BULK,
    ImportParams,
    counts=("rows", "created", "duplicates", "rejected", "tagged"),
)


def plan_import(session: Session, dataset: Dataset, key: str, params: ImportParams) -> JobPlan:
    """The lock keeps the dataset from being archived before the job is there to forbid that."""
    lock_open_dataset(session, dataset.id)
    return IMPORT_JOB.plan(params, dataset, input_key=key)
