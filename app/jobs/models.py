from datetime import datetime
from enum import StrEnum

from sqlalchemy import CheckConstraint, ColumnElement, Index, false, literal_column
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now, where
from app.db.tables import NEVER_REUSE_IDS, Base, Json, Key, With, file_column


class Queue(StrEnum):
    BULK = "bulk"
    FEEDBACK = "feedback"


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)
EXPIRED_INPUT = "expired"  # the `input_key` of a job whose file is no longer kept


class Job(Base):
    __tablename__ = "jobs"
    deleted_with = With.OWN_STEP | With.PERSON
    __table_args__ = (
        CheckConstraint(
            "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="status"
        ),
        CheckConstraint("(status = 'running') = (lease_until IS NOT NULL)", name="lease"),
        CheckConstraint("(status IN ('queued', 'running')) = (finished_at IS NULL)", name="end"),
        Index("ix_jobs_queued", "queue", "owner_id", "id", **where("status = 'queued'")),
        Index("ix_jobs_running", "queue", **where("status = 'running'")),
        Index(
            "uq_jobs_running_in_dataset",
            "dataset_id",
            unique=True,
            **where("status = 'running' AND queue = 'bulk'"),
        ),
        Index(
            "uq_jobs_idempotency_key",
            "owner_id",
            "idempotency_key",
            unique=True,
            **where("idempotency_key IS NOT NULL"),
        ),
        Index(None, "owner_id", "id"),
        Index("ix_jobs_kind", "owner_id", "kind", "id", **where("NOT frequent")),
        Index(
            "ix_jobs_project", "owner_id", "project_slug", "id", **where("project_slug IS NOT NULL")
        ),
        Index(
            "ix_jobs_stopped",
            "owner_id",
            "status",
            "id",
            **where("status = 'failed' OR status = 'cancelled'"),
        ),
        Index(None, "dataset_id", "id", **where("dataset_id IS NOT NULL")),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Key]
    owner_id: Mapped[int]
    key_id: Mapped[int]
    project_slug: Mapped[str | None]
    dataset_id: Mapped[int | None]
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[bytes | None]

    kind: Mapped[str]
    frequent: Mapped[bool] = mapped_column(server_default=false())  # as its kind declares
    queue: Mapped[str]
    params: Mapped[Json]
    input_key: Mapped[str | None] = file_column("inputs", "batches")
    input_bytes: Mapped[int | None]  # of the file as it was sent, or else of `params`

    status: Mapped[str] = mapped_column(server_default=Status.QUEUED)
    attempts: Mapped[int] = mapped_column(server_default="0")
    failures: Mapped[int] = mapped_column(server_default="0")  # in a row, without progress
    retry_at: Mapped[datetime | None]
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    cancel_requested_at: Mapped[datetime | None]

    checkpoint: Mapped[int] = mapped_column(server_default="0")
    phase: Mapped[str | None]
    done: Mapped[int] = mapped_column(server_default="0")
    total: Mapped[int | None]
    fraction: Mapped[float] = mapped_column(server_default="0")
    counts: Mapped[Json]
    reject_count: Mapped[int] = mapped_column(server_default="0")
    reject_bytes: Mapped[int] = mapped_column(server_default="0")
    result: Mapped[Json | None]
    error: Mapped[Json | None]
    error_status: Mapped[int | None]

    created_at: Mapped[datetime] = mapped_column(default=Now())
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    taken_back_at: Mapped[datetime | None]  # when another job began to undo this one's work


def has_status(status: Status, job: type[Job] = Job) -> ColumnElement[bool]:
    """With the value written out, as the partial indexes need."""
    return job.status == literal_column(f"'{status}'")


class StoredReject(Base):
    __tablename__ = "rejects"
    deleted_with = With.OWN_STEP | With.PERSON
    __table_args__ = ({"sqlite_with_rowid": False},)

    job_id: Mapped[int] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    line: Mapped[int]
    error: Mapped[str]
    message: Mapped[str]
    excerpt: Mapped[str]
    record: Mapped[str] = mapped_column(server_default="", deferred=True)
    advice: Mapped[str] = mapped_column(server_default="")


class LiveWorker(Base):
    __tablename__ = "workers"
    deleted_with = With.NOTHING

    name: Mapped[str] = mapped_column(primary_key=True)
    queue: Mapped[str]
    alive_until: Mapped[datetime]
