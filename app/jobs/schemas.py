from datetime import datetime
from operator import not_
from typing import Any, Literal, Self

from pydantic import Field

from app.core.schemas import ErrorOut, FixOut, Id, Output, Storable
from app.http.pagination import PageQuery
from app.jobs.models import Job, Status

WaitingFor = Literal["worker", "turn", "retry"]


class Progress(Output):
    phase: str | None
    done: int
    total: int | None
    fraction: float = Field(description="From 0 to 1. It never goes down.")


class JobOut(Output):
    id: int
    kind: str
    status: Status
    waiting_for: WaitingFor | None = Field(
        description="`worker`: none is alive. `turn`: other jobs go first. `retry`: backing off."
    )
    attempts: int
    project: str | None
    dataset_id: int | None
    progress: Progress
    counts: dict[str, int]
    stored_rejects: int = Field(description="How many of its rejects can be listed.")
    result: dict[str, Any] | None
    error: ErrorOut | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    taken_back_at: datetime | None = Field(description="Set once its work is taken back.")

    @classmethod
    def of(cls, job: Job, waiting_for: WaitingFor | None) -> Self:
        derived = {
            "waiting_for": waiting_for,
            "project": job.project_slug,
            "progress": job,
            "stored_rejects": job.reject_count,
        }
        stored = {name: getattr(job, name) for name in cls.model_fields.keys() - derived.keys()}
        return cls.model_validate(stored | derived)


class JobQuery(PageQuery):
    project: Storable | None = Field(None, description="A project's slug.")
    dataset_id: Id | None = None
    kind: Storable | None = None
    status: Status | None = None


class Advice(Output):
    """As in an error: both are there only if options would keep the row."""

    cause: str | None = Field(None, exclude_if=not_, description="The message without `fixes`.")
    fixes: list[FixOut] = Field([], exclude_if=not_)


class RejectOut(Advice):
    line: int = Field(description="Where the record starts, from 1, or its place in an array.")
    error: str
    message: str
    excerpt: str


class RejectQuery(PageQuery):
    format: Literal["json", "csv", "jsonl"] = Field(
        "json",
        description="`csv` gives all the rejects, uncut. `jsonl` gives their records, to mend and "
        "send again.",
    )
