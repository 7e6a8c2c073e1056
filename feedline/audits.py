"""Audits of a dataset."""

from typing import Any

from .jobs import Job, queue_job
from .projects import DatasetAddress


class AuditCalls(DatasetAddress):
    def audit(self, **fields: Any) -> Job:
        """Tag near duplicates, false negatives, and anchors that equal their positive."""
        return queue_job(self.connection, f"{self.path()}/audits", fields)
