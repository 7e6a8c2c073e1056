"""Deleting datasets, projects and spans, and erasing a person. Each is a job, and is for good."""

from contextlib import suppress
from typing import Unpack

from .connection import Connection, log
from .errors import FeedlineError
from .jobs import Job, queue_job
from .projects import DatasetAddress
from .spans import SPANS, SpanFilter

UNMAKE_SECONDS = 10


class DeletionCalls:
    connection: Connection

    def delete_spans(
        self,
        *,
        all: bool = False,
        dry_run: bool = False,
        expected_count: int | None = None,
        **filters: Unpack[SpanFilter],
    ) -> Job:
        """Those that match, with their annotations and evaluations. No filter needs `all`."""
        wanted = {name: value for name, value in filters.items() if value is not None}
        asked = {"all": all, "dry_run": dry_run, "expected_count": expected_count}
        body = {"filter": wanted, "action": "delete", **asked}
        return queue_job(self.connection, f"{SPANS}/bulk", body)

    def erase(self, identity_id: str, *, reviewer: bool = False, dry_run: bool = False) -> Job:
        """One person's annotations, signals, traces and retrieval events, and every copy of them.

        What a key of that name wrote as itself goes only with `reviewer`.
        """
        body = {"identity_id": identity_id, "reviewer": reviewer, "dry_run": dry_run}
        return queue_job(self.connection, "/api/v1/erasures", body)


class DatasetDeletionCalls(DatasetAddress):
    def delete(
        self, confirm: str | None = None, *, delete_versions: bool = False, dry_run: bool = False
    ) -> Job:
        """Delete it, once it is archived. `confirm` is its name, which a dry run does not need."""
        asked = {"confirm": confirm, "delete_versions": delete_versions, "dry_run": dry_run}
        job = queue_job(self.connection, self.path(), method="DELETE", options=asked)
        if not dry_run:
            self._path = None
        return job

    def _unmake(self, refusal: FeedlineError) -> None:
        """Delete the dataset and project that were made for a write whose input was refused.

        The server keeps each if anyone has put something there meanwhile.
        """
        if refusal.code in ("job_failed", "unreachable") or (refusal.status or 0) >= 429:
            return  # the fault is not the input's, so a retry may yet need it
        made, self._made = self._made, []
        with suppress(FeedlineError, TimeoutError):
            for path, name in reversed(made):
                asked = {"confirm": name, "if_empty": True}
                job = queue_job(self.connection, path, method="DELETE", options=asked)
                self._path = self._found_project = None
                job.wait(UNMAKE_SECONDS)
                log.info("Removed %r again, since nothing went into it.", name)
