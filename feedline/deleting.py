"""Deleting datasets, projects and spans, and erasing a person. Each is a job, and is for good."""

from typing import Unpack

from .connection import Connection
from .jobs import Job, queue_job
from .projects import DatasetAddress
from .spans import SPANS, SpanFilter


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
        return self._delete(self.path(), confirm, delete_versions=delete_versions, dry_run=dry_run)

    def delete_project(
        self, confirm: str | None = None, *, delete_versions: bool = False, dry_run: bool = False
    ) -> Job:
        """Delete its whole project. `confirm` is the project's slug."""
        path = self.project_path()
        return self._delete(path, confirm, delete_versions=delete_versions, dry_run=dry_run)

    def _delete(self, path: str, confirm: str | None, **options: bool) -> Job:
        asked = {"confirm": confirm, **options}
        job = queue_job(self.connection, path, method="DELETE", options=asked)
        if not options.get("dry_run"):
            self._forget()
        return job
