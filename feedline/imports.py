"""Importing files and rows, previews, and uploads."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Literal, TypedDict, Unpack

from .deleting import DatasetDeletionCalls
from .errors import FeedlineError, Json
from .files import File, FileBody, OnProgress, Rows, json_lines, open_body
from .jobs import Job, queue_job
from .projects import DEFAULT_PROJECT
from .results import Result

OPENING_BYTES = 1 << 20


class ImportOptions(TypedDict, total=False):
    """As in the query string. One that is not listed here is sent all the same."""

    into: Literal["pairs", "corpus"] | None
    anchor: str | Sequence[str] | None
    positive: str | None
    negative: str | Sequence[str] | None
    tag: str | Sequence[str] | None
    tags_column: str | None
    label: str | None
    where: str | Sequence[str] | None
    ignore: str | Sequence[str] | None
    metadata_column: str | Sequence[str] | None
    lists: Literal["parse", "text"] | None
    pairing: Literal["position", "all"] | None
    codes: Literal["keep"] | None
    max_negatives: int | None
    format: Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"] | None
    encoding: str
    delimiter: str | None
    quoting: Literal["standard", "none"] | None
    header: bool
    sheet: str | None
    filename: str | None
    invalid_row_policy: Literal["skip", "fail"]
    dry_run: bool
    source: str | None
    allow_removals: bool
    from_line: int | None  # only for a preview


class Upload(Result):
    id: int
    filename: str | None
    size: int
    sha256: str
    options: Json
    created_at: datetime


class PreviewRow(Result):
    """A pair as it would be stored, or else why the row would be rejected."""

    line: int
    anchor: str | None
    positive: str | None
    negative: str | None
    tags: list[str]
    metadata: Json
    error: str | None
    message: str | None
    excerpt: str | None


class RawRow(Result):
    line: int
    cells: list[str]


class Preview(Result):
    format: str
    compression: str | None
    encoding: str | None
    delimiter: str | None
    sheet: str | None
    header_line: int | None
    columns: list[str]
    mapping: Json | None
    ignored_columns: list[str]
    rows: list[PreviewRow]
    raw_rows: list[RawRow]
    fraction_read: float

    @property
    def error(self) -> FeedlineError | None:
        """Why no mapping was found. `columns` and `raw_rows` are there even so."""
        return FeedlineError(self.json["error"]) if self.json["error"] else None


class ImportCalls(DatasetDeletionCalls):
    def import_file(
        self,
        file: File | Upload,
        *,
        idempotency_key: str | None = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[ImportOptions],
    ) -> Job:
        """Import a path, a BEIR folder, a file that is open in binary mode, or an upload."""

        def queue(body: FileBody | None, more: Json) -> Job:
            path = f"{self.path(create=not options.get('dry_run'))}/imports"
            asked, key = {**options, **more}, idempotency_key
            try:
                job = queue_job(self.connection, path, body, options=asked, idempotency_key=key)
            except FeedlineError as error:
                self._unmake(error)
                raise
            job.on_failure = self._unmake
            return job

        if options.get("dry_run"):
            self._project_to_look_in()
        if isinstance(file, Upload):
            return queue(None, {"upload_id": file.id})
        with open_body(file, on_progress) as body:
            return queue(body, {"filename": options.get("filename") or body.name})

    def import_rows(
        self, rows: Rows, *, idempotency_key: str | None = None, **options: Unpack[ImportOptions]
    ) -> Job:
        """Import mappings, as one job. A reject's `line` is its row's number, from 1."""
        options["format"] = "jsonl"
        with json_lines(rows) as file:
            return self.import_file(file, idempotency_key=idempotency_key, **options)

    def imports(self, limit: int | None = None) -> Iterator[Job]:
        """Newest first."""
        jobs = self.connection.pages(f"{self.path()}/imports", {"limit": limit})
        return (Job(job, self.connection) for job in jobs)

    def preview(
        self,
        file: File | Upload,
        *,
        on_progress: OnProgress | None = None,
        **options: Unpack[ImportOptions],
    ) -> Preview:
        """The columns, the mapping and the first 20 rows, as an import would read them."""
        if isinstance(file, Upload):
            path = f"{self._upload_path(file)}/preview"
            return Preview(self.connection.send("POST", path, options=options, repeatable=True))
        self._project_to_look_in()
        with open_body(file, on_progress) as body:
            if body.size > OPENING_BYTES:  # the rest is sent only if the server must read it
                with suppress(FeedlineError):
                    preview = self._preview_once(replace(body, size=OPENING_BYTES), options)
                    if preview.fraction_read < 1:
                        preview.json["fraction_read"] *= OPENING_BYTES / body.size
                        return preview
            return self._preview_once(body, options)

    def upload(
        self, file: File, *, filename: str | None = None, on_progress: OnProgress | None = None
    ) -> Upload:
        """Store a file in the project, to preview and import it without sending it again."""
        with open_body(file, on_progress) as body:
            self.project_path(create=True)
            return self._upload(body, filename)

    def uploads(self, limit: int | None = None) -> Iterator[Upload]:
        """The project's, newest first."""
        path = f"{self.project_path()}/uploads"
        return map(Upload, self.connection.pages(path, {"limit": limit}))

    def get_upload(self, upload_id: int) -> Upload:
        return Upload(self.connection.get(self._upload_path(upload_id)))

    def delete_upload(self, upload: Upload | int) -> None:
        self.connection.send("DELETE", self._upload_path(upload))

    def _project_to_look_in(self) -> None:
        """A preview or a dry run makes nothing but the project that needs no naming."""
        self.project_path(create=self.project == DEFAULT_PROJECT)

    def _preview_once(self, body: FileBody, options: ImportOptions) -> Preview:
        upload = self._upload(body, options.get("filename"))
        try:
            return self.preview(upload, **options)
        finally:
            self.delete_upload(upload)

    def _upload(self, body: FileBody, filename: str | None) -> Upload:
        path, named = f"{self.project_path()}/uploads", {"filename": filename or body.name}
        # A repeat can leave a second upload, which nothing imports and the server removes in time.
        return Upload(self.connection.send("POST", path, body, options=named, repeatable=True))

    def _upload_path(self, upload: Upload | int) -> str:
        return f"{self.project_path()}/uploads/{upload if isinstance(upload, int) else upload.id:d}"
