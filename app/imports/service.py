"""The import job's kind and plan, and uploads: files stored to be previewed first."""

from pydantic import AliasChoices, BaseModel, Field
from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from app.core.errors import Conflict, NotFound
from app.core.storage import StoredFile
from app.corpus.service import PASSAGES
from app.datasets.bulk import IMPORT_KIND
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset
from app.datasets.sources import PAIRS, find_source, require_latest
from app.http.pagination import Page, PageQuery, fetch_page
from app.imports.models import Upload
from app.imports.options import ImportOptions, ReadOptions
from app.imports.schemas import UploadOut
from app.jobs.kinds import JobPlan, Kind
from app.jobs.models import Job, Queue


class ImportTakenBack(Conflict):
    """The import was taken back, so it cannot go on."""

    code = "import_taken_back"


class InputFile(BaseModel):
    filename: str | None
    size: int
    sha256: str


class ImportParams(BaseModel):
    file: InputFile = Field(validation_alias=AliasChoices("file", "source"))  # as 0.1.0 stored it
    options: ImportOptions


def require_current(session: Session, job: Job) -> None:
    """Refuses an import whose remaining rows would undo what was decided since it stopped."""
    if job.taken_back_at:
        raise ImportTakenBack(f"Import {job.id} was taken back. Import the file again.")
    options = ImportParams.model_validate(job.params).options
    if options.source and job.dataset_id and not options.dry_run:
        own = PASSAGES if options.into == "corpus" else PAIRS
        for holds in (own, PASSAGES) if "passages" in job.counts else (own,):
            require_latest(find_source(session, job.dataset_id, options.source, holds), job.id)


IMPORT_JOB = Kind(IMPORT_KIND, Queue.BULK, ImportParams, on_retry=require_current)


def plan_import(session: Session, dataset: Dataset, key: str, params: ImportParams) -> JobPlan:
    """The lock keeps the dataset from being archived before the job is there to forbid that."""
    lock_open_dataset(session, dataset.id)
    counts = ["rows", "created", "duplicates", "rejected", "tagged"]
    counts += ["removed", "kept"] if params.options.source else []
    return IMPORT_JOB.plan(params, dataset, input_key=key, counts=counts)


def add_upload(session: Session, project_id: int, file: StoredFile, name: str | None) -> Upload:
    stored = {"file_key": file.key, "size": file.size, "sha256": file.sha256}
    new = insert(Upload).values(project_id=project_id, filename=name, options={}, **stored)
    return session.scalars(new.returning(Upload)).one()


def get_upload(session: Session, project_id: int, upload_id: int) -> Upload:
    upload = session.scalar(select(Upload).filter_by(id=upload_id, project_id=project_id))
    if upload is None:
        raise no_such_upload(upload_id)
    return upload


def no_such_upload(upload_id: int) -> NotFound:
    return NotFound(f"No upload has the id {upload_id}. GET …/uploads lists those of a project.")


def list_uploads(session: Session, project_id: int, query: PageQuery) -> Page[UploadOut]:
    of_project = select(Upload).filter_by(project_id=project_id)
    uploads, cursor = fetch_page(session, of_project, Upload.id, query, newest_first=True)
    return Page[UploadOut].model_validate({"data": uploads, "next_cursor": cursor})


def remember_options(session: Session, upload: Upload, options: ReadOptions) -> None:
    given = options.model_dump(exclude_defaults=True)
    session.execute(update(Upload).filter_by(id=upload.id).values(options=given))


def delete_upload(session: Session, upload: Upload) -> None:
    """Remove its file after the commit."""
    session.execute(delete(Upload).filter_by(id=upload.id))
