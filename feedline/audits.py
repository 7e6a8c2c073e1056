"""Audits of a dataset, and what they find."""

from collections.abc import Iterator
from typing import Any

from .jobs import Job, queue_job
from .projects import DatasetAddress
from .results import Result


class Finding(Result):
    example_id: int
    tag: str
    related_id: int | None
    reason: str
    anchor: str


class AuditCalls(DatasetAddress):
    def audit(self, **fields: Any) -> Job:
        """Tag near duplicates, false negatives, and anchors that equal their positive."""
        return queue_job(self.connection, f"{self.path()}/audits", fields)

    def findings(self, tag: str | None = None, limit: int | None = None) -> Iterator[Finding]:
        """Those that nobody has settled. `tag` is one of the audit's, by name."""
        options = {"tag": tag, "limit": limit}
        return map(Finding, self.connection.pages(f"{self.path()}/findings", options))

    def keep(
        self, pair_id: int, *, tag: str | None = None, expected_revision: int | None = None
    ) -> None:
        """Settle a pair's findings, or only the one with this tag, until its texts change."""
        body = {"tag": tag, "expected_revision": expected_revision}
        path = f"{self.path()}/findings/{pair_id:d}/keep"
        self.connection.send("POST", path, body, repeatable=expected_revision is None)
