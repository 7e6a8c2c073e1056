"""A dataset: its own calls, and those of each area that works on one."""

from datetime import datetime

from .audits import AuditCalls
from .corpus import CorpusCalls
from .imports import ImportCalls
from .pairs import PairCalls
from .results import Result
from .searches import SearchCalls
from .versions import VersionCalls


class OriginCount(Result):
    origin: str
    label: str
    count: int


class DatasetInfo(Result):
    id: int
    name: str
    is_default: bool
    archived_at: datetime | None
    ready_count: int
    origins: list[OriginCount]


class Dataset(AuditCalls, CorpusCalls, ImportCalls, PairCalls, SearchCalls, VersionCalls):
    """What `Client.dataset` gives. Making one sends no request."""

    def info(self) -> DatasetInfo:
        return DatasetInfo(self.connection.get(self.path()))

    def create(self) -> DatasetInfo:
        """Make it, and its project, unless they are there. The first write does so too."""
        path, self._made = self.path(create=True), []  # asked for, so it stays even if empty
        return DatasetInfo(self.connection.get(path))

    def rename(self, name: str) -> DatasetInfo:
        return DatasetInfo(self.connection.send("PUT", self.path(), {"name": name}))

    def archive(self) -> DatasetInfo:
        """Close it to writes. It can still be read, frozen and exported."""
        return DatasetInfo(self.connection.send("POST", f"{self.path()}/archive", repeatable=True))

    def unarchive(self) -> DatasetInfo:
        path = f"{self.path()}/unarchive"
        return DatasetInfo(self.connection.send("POST", path, repeatable=True))
