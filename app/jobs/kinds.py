"""A kind of job: everything that the queue needs to know of it, declared once by its feature.

Its steps are in `tasks`, which only workers load.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.db.tables import Json
from app.jobs.models import Job, Queue

P = TypeVar("P", bound=BaseModel)
Hook = Callable[[Session, Job], None]

KINDS: dict[str, "Kind[Any]"] = {}


class NoParams(BaseModel):
    pass


@dataclass(frozen=True)
class RetryPolicy:
    """Exponential back-off after transient errors. Progress starts the count again."""

    max_failures: int = 5
    first_delay: timedelta = timedelta(seconds=0.5)

    def delay(self, failures: int) -> timedelta:
        return self.first_delay * (1 << (failures - 1))


class Keep(Enum):
    FOREVER = auto()
    USUAL_DAYS = auto()  # FEEDLINE_KEEP_DAYS


class InDataset(Protocol):
    """The dataset that a job works on."""

    @property
    def id(self) -> int: ...

    @property
    def project_slug(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Kind(Generic[P]):
    name: str
    queue: Queue
    params: type[P]
    _: KW_ONLY
    counts: Sequence[str] = ()
    # Above 1, jobs are small: that many share a transaction, and each has one step.
    group_size: int = 1
    retry: RetryPolicy = RetryPolicy()
    # Where a batch runs that is too large to ride in its job's row, if not in `queue`.
    queue_if_large: Queue | None = None
    # How long an ended job is kept. One that was sent as a file stays, as the record of that file.
    retention: Keep | timedelta = Keep.FOREVER
    # If false, the job is the install's: it is in no owner's list, and counts toward no limit.
    visible: bool = True
    # If true, only a key with the scope `write` sees the job.
    writers_only: bool = False
    # If true, jobs come too often to pay for the index that lists them by kind.
    frequent: bool = False
    # Runs in the transaction that ends a job, whatever the outcome.
    on_end: Hook | None = None
    # Runs in the transaction that queues an ended job again. It raises to refuse.
    on_retry: Hook | None = None
    # Runs in the transaction that asks an unfinished job to stop. It raises to refuse.
    on_cancel: Hook | None = None

    def __post_init__(self) -> None:
        if KINDS.setdefault(self.name, self) is not self:
            raise ValueError(f"The job kind {self.name!r} is declared twice.")

    def plan(
        self,
        params: P,
        dataset: InDataset | None = None,
        *,
        input_key: str | None = None,
        counts: Sequence[str] | None = None,
    ) -> "JobPlan":
        """Give `counts` if they depend on the parameters."""
        return JobPlan(
            kind=self,
            queue=self.queue,
            params=params.model_dump(mode="json"),
            counts=self.counts if counts is None else counts,
            project_slug=dataset.project_slug if dataset else None,
            dataset_id=dataset.id if dataset else None,
            input_key=input_key,
        )

    def params_of(self, job: Job) -> P:
        return self.params.model_validate(job.params)


@dataclass(frozen=True)
class JobPlan:
    """A job that is ready to be submitted. `Kind.plan` makes one."""

    kind: Kind[Any]
    queue: Queue
    params: Json
    counts: Sequence[str]
    project_slug: str | None
    dataset_id: int | None
    input_key: str | None
    input_bytes: int | None = None  # of that file
