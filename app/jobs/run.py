"""What a job's handler works with: steps that commit whole, and progress."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import IO

from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from app.core.errors import FeedlineError, InvalidRequest
from app.core.runtime import Runtime
from app.core.settings import MIB
from app.db import dialect
from app.db.tables import Json
from app.jobs import claims
from app.jobs.models import Job, Status, StoredReject
from app.jobs.queue import InputExpired, end
from app.jobs.rejects import Reject

REPORT_SECONDS = 0.25
ALL_REJECTED_LIMIT = 100_000
# Stored rejects may take this much, and so many times the size of the input as it was sent.
REJECT_BYTES, REJECT_BYTES_PER_INPUT_BYTE = MIB, 32

_REJECT_COLUMNS: dict[str, type] = {"job_id": int, "position": int, **Reject.__annotations__}


class AllRejected(InvalidRequest):
    """The input's first 100,000 records were all rejected."""

    code = "all_rejected"

    @classmethod
    def after(cls, records: int) -> "AllRejected":
        return cls(
            f"The first {records:,} records were all rejected, so the rest was not read. "
            "Mend what the job's rejects name, and send it again."
        )


class Interrupted(Exception):
    """The job was cancelled or taken away, or the worker is stopping. Let it pass."""


@dataclass(frozen=True)
class Step:
    """One transaction. What is written through `session` commits with what is recorded here."""

    session: Session
    job: Job

    def count(self, **amounts: int) -> None:
        counts: Mapping[str, int] = self.job.counts
        self.job.counts = {**counts, **{name: counts[name] + n for name, n in amounts.items()}}

    def reject(self, rejects: Sequence[Reject]) -> None:
        """Store these, as far as the input's size allows. They are not added to the counts."""
        job, rows = self.job, list[tuple[object, ...]]()
        size, most = job.reject_bytes, math.inf
        if job.input_bytes is not None:
            most = REJECT_BYTES + REJECT_BYTES_PER_INPUT_BYTE * job.input_bytes
        for position, reject in enumerate(rejects, job.reject_count):
            if size >= most:
                break
            size += sum(len(field) for field in reject if isinstance(field, str | bytes))
            rows.append((job.id, position, *reject))
        if rows:
            dialect.bulk_insert(self.session, StoredReject, _REJECT_COLUMNS, rows)
            job.reject_count, job.reject_bytes = job.reject_count + len(rows), size

    def drop_rejects(self, most: int) -> None:
        """Remove the last ones stored."""
        self.job.reject_count = kept = max(self.job.reject_count - most, 0)
        if not kept:
            self.job.reject_bytes = 0
        last = delete(StoredReject).filter_by(job_id=self.job.id)
        self.session.connection().execute(last.where(StoredReject.position >= kept))

    def progress(self, phase: str, done: int, total: int | None, fraction: float) -> None:
        self.job.phase, self.job.done, self.job.total = phase, done, total
        self.job.fraction = max(self.job.fraction, round(min(fraction, 1.0), 4))

    def set_params(self, params: BaseModel) -> None:
        """Record what every later attempt must do alike."""
        self.job.params = params.model_dump(mode="json")

    def set_result(self, result: Json) -> None:
        self.job.result = result

    def finish(self, result: Json | None = None) -> None:
        """End the job in this very transaction, for work that must not be done twice."""
        if result is not None:
            self.set_result(result)
        end(self.session, self.job, Status.SUCCEEDED, dialect.now(self.session))

    def fail(self, error: FeedlineError) -> None:
        """End the job as failed, yet commit the transaction: for one job of a group."""
        end(self.session, self.job, Status.FAILED, dialect.now(self.session), error)


class JobRun:
    """One attempt at a job.

    A handler that returns has succeeded. One that raises a `FeedlineError` has failed for good.
    Any other exception is taken for a transient error, and the handler is called again later.
    """

    def __init__(self, runtime: Runtime, job: Job, stopping: Callable[[], bool]) -> None:
        self.runtime = runtime
        self.job = job  # as of the last step
        self.last_active = time.monotonic()
        self._stopping = stopping
        self._lease = timedelta(seconds=runtime.settings.lease_seconds)

    @property
    def checkpoint(self) -> int:
        """What the last committed step gave, on any attempt; 0 before the first."""
        return self.job.checkpoint

    @property
    def dataset_id(self) -> int:
        assert self.job.dataset_id is not None, f"a {self.job.kind} job has no dataset"
        return self.job.dataset_id

    def open_input(self) -> IO[bytes]:
        try:
            return self.runtime.storage.open(self.job.input_key or "")
        except FileNotFoundError:
            raise InputExpired(
                "The job's file is missing from the storage. "
                "Put it back and retry the job, or send the file again."
            ) from None

    @contextmanager
    def step(self, checkpoint: int | None = None) -> Iterator[Step]:
        """A transaction of a few seconds at most, which only the current attempt can commit."""
        with self.runtime.db.write() as session:
            held = claims.lock_held(session, [self.job])
            if not held or held[0].cancel_requested_at or self._stopping():
                raise Interrupted
            job = held[0]
            yield Step(session, job)
            if checkpoint is not None and checkpoint != job.checkpoint:
                job.checkpoint, job.failures = checkpoint, 0
            if job.status == Status.RUNNING:
                job.lease_until = dialect.now(session) + self._lease
        self.job, self.last_active = job, time.monotonic()

    def report(self, phase: str, done: int, total: int | None, fraction: float) -> None:
        """Show progress, and notice a cancel, during work that writes nothing. Call it often."""
        if time.monotonic() - self.last_active >= REPORT_SECONDS:
            with self.step() as step:
                step.progress(phase, done, total, fraction)
