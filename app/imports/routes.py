from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from flask import request

from app.accounts.service import Caller
from app.core.errors import Busy, InvalidRequest, TooLarge
from app.core.runtime import Runtime
from app.core.storage import StoredFile
from app.datasets.models import Dataset, Project
from app.datasets.paths import DATASET, PROJECT
from app.datasets.service import DatasetArchived, require_open
from app.datasets.sources import SyncSuperseded, TooManyRemovals
from app.datasets.tags import TagLimitReached
from app.db.engine import Database
from app.formats.content import MalformedFile
from app.formats.json import MalformedJson, TooDeep
from app.formats.text import InvalidEncoding, RecordTooLarge
from app.http.bodies import IncompleteBody, SentFile
from app.http.capacity import Capacity
from app.http.pagination import Page, PageQuery
from app.http.routing import Router, provider
from app.imports import errors, service
from app.imports.models import Upload
from app.imports.names import shown
from app.imports.options import ImportQuery, PreviewQuery, UploadOptions
from app.imports.preview import preview
from app.imports.schemas import Preview, UploadOut
from app.imports.service import IMPORT_JOB, ImportParams, ImportTakenBack, InputFile, plan_import
from app.jobs import service as jobs
from app.jobs.intake import QUEUES, Accepted, Intake
from app.jobs.schemas import JobOut, JobQuery

router = Router("imports")

UPLOADS = f"{PROJECT}/uploads"
UPLOAD = f"{UPLOADS}/<id:upload_id>"

_A_FILE: dict[str, Any] = {"application/octet-stream": None, "multipart/form-data": None}
_NOT_RECEIVED = [Busy, IncompleteBody, TooLarge]
_NOT_READ = [
    *(errors.UnsupportedFormat, InvalidEncoding, errors.MappingRequired, errors.NoRows),
    *(errors.MalformedCsv, MalformedJson, MalformedFile, RecordTooLarge, TooDeep),
]
_NOT_WRITTEN = [
    errors.InvalidRows,
    DatasetArchived,
    TagLimitReached,
    TooManyRemovals,
    SyncSuperseded,
    ImportTakenBack,
]


@router.post(
    f"{DATASET}/imports",
    statuses=QUEUES,
    accepts=_A_FILE,
    errors=[*_NOT_RECEIVED, *_NOT_READ, *_NOT_WRITTEN],
)
def create_import(intake: Intake, dataset: Dataset, query: ImportQuery) -> Accepted:
    """Import a file of pairs.

    Send it as the body, as the multipart field `file`, or by `upload_id`. It may be CSV, TSV, JSON
    Lines, a JSON array, Parquet or xlsx, and the text formats may be gzipped. The whole file is
    checked before its first row is written.
    """
    if not intake.key_is_known():
        require_open(dataset)
    if query.upload_id:
        if request.stream.read(1):
            raise InvalidRequest("The request has both a body and an upload_id. Send only one.")
        if first := intake.first_job():  # its upload may be gone by now
            return intake.answer(first)
        file, name = _copy_upload(intake.runtime, dataset, query.upload_id)
    else:
        file, name = _receive(intake.runtime, intake.capacity, "inputs")
    sent = InputFile(filename=query.filename or name, size=file.size, sha256=file.sha256)
    params = ImportParams(file=sent, options=query)
    plan = partial(plan_import, dataset=dataset, key=file.key, params=params)
    return intake.answer(intake.submit(plan, file, sent=not query.upload_id))


@router.get(f"{DATASET}/imports")
def list_imports(db: Database, caller: Caller, dataset: Dataset, query: PageQuery) -> Page[JobOut]:
    """List the dataset's import jobs, newest first."""
    of_dataset = JobQuery(**dict(query), dataset_id=dataset.id, kind=IMPORT_JOB.name)
    with db.read() as session:
        return jobs.list_jobs(session, caller, of_dataset)


@provider()
def upload_in_path(db: Database, project: Project, upload_id: int) -> Upload:
    with db.read() as session:
        return service.get_upload(session, project.id, upload_id)


@router.post(UPLOADS, statuses=[201], accepts=_A_FILE, errors=_NOT_RECEIVED)
def create_upload(
    runtime: Runtime, capacity: Capacity, project: Project, query: UploadOptions
) -> UploadOut:
    """Store a file, to preview it and then import it by `upload_id`."""
    file, name = _receive(runtime, capacity, "uploads")
    with runtime.db.write() as session:
        upload = service.add_upload(session, project.id, file, query.filename or name)
        return UploadOut.model_validate(upload)


@router.get(UPLOADS)
def list_uploads(db: Database, project: Project, query: PageQuery) -> Page[UploadOut]:
    """List uploads, newest first."""
    with db.read() as session:
        return service.list_uploads(session, project.id, query)


@router.get(UPLOAD)
def get_upload(upload: Upload) -> UploadOut:
    """Read an upload, with the options of its last preview."""
    return UploadOut.model_validate(upload)


@router.delete(UPLOAD)
def delete_upload(runtime: Runtime, upload: Upload) -> None:
    """Remove an upload. Its imports go on, and can still be retried."""
    with runtime.db.write() as session:
        service.delete_upload(session, upload)
    runtime.storage.delete(upload.file_key)


@router.post(f"{UPLOAD}/preview", errors=[Busy, TooLarge, *_NOT_READ])
def preview_upload(
    runtime: Runtime, capacity: Capacity, upload: Upload, query: PreviewQuery
) -> Preview:
    """Show the columns, the mapping and the first 20 rows, as an import would read them.

    If no mapping is found, the answer still has the columns and the raw rows.
    """
    with runtime.db.write() as session:
        service.remember_options(session, upload, query.model_copy(update={"from_line": 1}))
    with capacity.upload(), _still_stored(upload), runtime.storage.open(upload.file_key) as file:
        return preview(file, query, runtime.limits)


def _receive(runtime: Runtime, capacity: Capacity, prefix: str) -> tuple[StoredFile, str | None]:
    sent = SentFile(runtime.limits)
    with capacity.upload():
        file = runtime.storage.save(prefix, sent)
    return file, shown(sent.name or "") or None


def _copy_upload(
    runtime: Runtime, dataset: Dataset, upload_id: int
) -> tuple[StoredFile, str | None]:
    with runtime.db.read() as session:
        upload = service.get_upload(session, dataset.project_id, upload_id)
    with _still_stored(upload):
        return runtime.storage.copy("inputs", upload.file), upload.filename


@contextmanager
def _still_stored(upload: Upload) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise service.no_such_upload(upload.id) from None
