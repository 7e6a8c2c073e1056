"""A dataset's corpus. `import_file(path, into="corpus")` fills it."""

from collections.abc import Iterator

from .errors import Json
from .projects import DatasetAddress
from .results import Result


class CorpusPassage(Result):
    id: int
    text: str
    metadata: Json


class CorpusCalls(DatasetAddress):
    def corpus(
        self, source: str | None = None, limit: int | None = None
    ) -> Iterator[CorpusPassage]:
        """Oldest first."""
        options = {"source": source, "limit": limit}
        return map(CorpusPassage, self.connection.pages(f"{self.path()}/corpus", options))
