"""Jobs: queuing one, waiting for it, and reading its rejects."""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, Self, TypedDict, Unpack

from .connection import Connection, Options
from .errors import FeedlineError, Json
from .files import File, FileBody
from .results import Result

JOBS = "/api/v1/jobs"
WAIT_SECONDS = 20  # for one request, which is below the time limits of common proxies

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobFilter(TypedDict, total=False):
    project: str | None
    dataset_id: int | None
    kind: str | None
    status: Status | None
    limit: int | None


class Progress(Result):
    phase: str | None
    done: int
    total: int | None
    fraction: float


class Reject(Result):
    line: int
    error: str
    message: str
    excerpt: str


class Job(Result):
    """A job as it was last read. `refresh`, `wait`, `cancel` and `retry` update and return it."""

    id: int
    kind: str
    status: Status
    waiting_for: Literal["worker", "turn", "retry"] | None
    attempts: int
    project: str | None
    dataset_id: int | None
    progress: Progress
    counts: dict[str, int]
    stored_rejects: int
    result: Any
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    taken_back_at: datetime | None

    def __init__(self, json: Json, connection: Connection) -> None:
        super().__init__(json)
        self._connection, self._path = connection, f"{JOBS}/{json['id']}"
        self.on_failure: Callable[[FeedlineError], None] | None = None  # called by `refresh`

    @property
    def error(self) -> FeedlineError | None:
        return FeedlineError(self.json["error"]) if self.json["error"] else None

    def refresh(self, wait: int = 0) -> Self:
        """With `wait`, the server holds its answer for so many seconds, or until the job ends."""
        self.json = self._connection.get(self._path, headers={"Prefer": f"wait={wait}"})
        if self.on_failure and self.error:
            self.on_failure(self.error)
        return self

    def wait(self, timeout: float | None = None, *, check: bool = True) -> Self:
        """Wait for the job's end. With `check`, raise its error unless it succeeded.

        After `timeout` seconds this raises `TimeoutError`, and the job goes on.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self.finished_at:
            left = max(deadline - time.monotonic(), 0)
            if self.refresh(wait=int(min(left, WAIT_SECONDS))).finished_at:
                break
            if not left:
                raise TimeoutError(f"Job {self.id} is still {self.status} after {timeout} s.")
            time.sleep(0.1)  # a server with many waiting clients answers at once
        if check and self.status != "succeeded":
            raise self.why_unfinished()
        return self

    def why_unfinished(self) -> FeedlineError:
        """The error of a job that failed or was cancelled, with `job_id` in its body."""
        cancelled = {"error": "job_cancelled", "message": f"Job {self.id} was cancelled."}
        return FeedlineError((self.json["error"] or cancelled) | {"job_id": self.id})

    def cancel(self) -> Self:
        """Stop it at its next step. What it wrote stays."""
        self.json = self._connection.send("POST", f"{self._path}/cancel", repeatable=True)
        return self

    def retry(self) -> Self:
        """Resume a job that failed or was cancelled."""
        self.json = self._connection.send("POST", f"{self._path}/retry", repeatable=True)
        return self

    def rejects(self, limit: int | None = None) -> Iterator[Reject]:
        return map(Reject, self._connection.pages(f"{self._path}/rejects", {"limit": limit}))

    def export_rejects(self, to: File, format: Literal["csv", "jsonl"] = "csv") -> None:
        """Download all of the rejects as CSV, or as `jsonl` their records, to mend and import."""
        self._connection.download(f"{self._path}/rejects", to, {"format": format})


def queue_job(
    connection: Connection,
    path: str,
    body: Json | bytes | FileBody | None = None,
    *,
    method: str = "POST",
    options: Options | None = None,
    headers: Mapping[str, str] | None = None,
    idempotency_key: str | None = None,
) -> Job:
    """Send a request that queues a job. Every try has the same key, so there is one job."""
    keyed = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex, "Prefer": "respond-async"}
    answer = connection.send(
        method, path, body, options=options, headers=keyed | {**(headers or {})}
    )
    return Job(answer, connection)


class JobCalls:
    connection: Connection

    def job(self, job_id: int) -> Job:
        return Job(self.connection.get(f"{JOBS}/{job_id:d}"), self.connection)

    def jobs(self, **filters: Unpack[JobFilter]) -> Iterator[Job]:
        """Newest first."""
        return (Job(job, self.connection) for job in self.connection.pages(JOBS, filters))
