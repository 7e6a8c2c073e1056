"""A dataset's pairs and tags, and the playground's search."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict, Unpack

from .errors import Json
from .jobs import WAIT_SECONDS, Job, queue_job
from .projects import DatasetAddress, NameOrId
from .results import Result

Metadata = Mapping[str, str | bool | float]


class PairFilter(TypedDict, total=False):
    q: str | None
    ids: Sequence[int] | None
    # The client's own two: looked up, and sent as `tag_id` and `exclude_tag_id`.
    tag: NameOrId | Sequence[NameOrId] | None
    exclude_tag: NameOrId | Sequence[NameOrId] | None
    tag_id: int | Sequence[int] | None
    exclude_tag_id: int | Sequence[int] | None
    source: str | None
    metadata: Metadata | None
    origin: str | None
    import_id: int | None
    event_id: str | None


class PairChange(TypedDict, total=False):
    anchor: str
    positive: str
    negative: str | None
    tag_ids: Sequence[int]
    metadata: Metadata


class Pair(Result):
    id: int
    anchor: str
    positive: str
    negative: str | None
    revision: int
    origin: str
    origin_label: str
    tag_ids: list[int]
    metadata: Json
    import_id: int | None


class Supplier(Result):
    kind: Literal["person", "source", "import", "promotion"]
    source: str | None
    import_id: int | None
    event_id: str | None


class Source(Result):
    name: str
    holds: str
    count: int
    last_import_id: int
    synced_at: datetime


class Tag(Result):
    id: int
    name: str
    count: int


class Passage(Result):
    rank: int
    text: str
    score: float
    example_id: int | None


class Ranking(Result):
    """A page of passages. While `index["behind"]`, recent texts may be missing."""

    data: list[Passage]
    next_cursor: str | None
    index: Json

    def __iter__(self) -> Iterator[Passage]:
        return iter(self.data)


class PairCalls(DatasetAddress):
    def pairs(self, *, limit: int | None = None, **filters: Unpack[PairFilter]) -> Iterator[Pair]:
        """Oldest first."""
        asked = self._filter(filters) | {"limit": limit}
        return map(Pair, self.connection.pages(f"{self.path()}/examples", asked))

    def count_pairs(self, **filters: Unpack[PairFilter]) -> int:
        asked = self._filter(filters) | {"limit": 1}
        return int(self.connection.get(f"{self.path()}/examples", asked)["total_count"])

    def pair(self, pair_id: int) -> Pair:
        return Pair(self.connection.get(self._pair_path(pair_id)))

    def suppliers(self, pair: Pair | int) -> Iterator[Supplier]:
        path = self._pair_path(pair if isinstance(pair, int) else pair.id)
        return map(Supplier, self.connection.pages(f"{path}/suppliers", {}))

    def sources(self) -> Iterator[Source]:
        return map(Source, self.connection.pages(f"{self.path()}/sources", {}))

    def save_pair(
        self, anchor: str, positive: str, negative: str | None = None, **fields: Any
    ) -> Pair:
        """Add a pair, with any `tag_ids` and `metadata`. One that is there already gains them."""
        body = {"anchor": anchor, "positive": positive, "negative": negative, **fields}
        path = f"{self.path(create=True)}/examples"
        return Pair(self.connection.send("POST", path, body, repeatable=True))

    def change_pair(self, pair: Pair, **changes: Unpack[PairChange]) -> Pair:
        """Refused if the pair has changed since it was read."""
        body = {"expected_revision": pair.revision, **changes}
        return Pair(self.connection.send("PUT", self._pair_path(pair.id), body))

    def delete_pair(self, pair: Pair | int) -> None:
        """Given a `Pair` and not its id, this is refused if it has changed since it was read."""
        pair_id, revision = (pair, None) if isinstance(pair, int) else (pair.id, pair.revision)
        guard = {"expected_revision": revision}
        self.connection.send("DELETE", self._pair_path(pair_id), options=guard)

    def replace_tags(self, pairs: Sequence[tuple[Pair, Sequence[int]]]) -> list[Pair]:
        """Give each of up to 100 pairs its list of tag ids: all of them, or none."""
        items = [
            {"example_id": pair.id, "expected_revision": pair.revision, "tag_ids": tag_ids}
            for pair, tag_ids in pairs
        ]
        path = f"{self.path()}/examples/tags"
        answer = self.connection.send("POST", path, {"items": items}, repeatable=True)
        return [Pair(pair) for pair in answer["data"]]

    def change_pairs(
        self,
        action: Literal["add_tags", "remove_tags", "delete"],
        filter: PairFilter | None = None,
        **fields: Any,
    ) -> Job:
        """Tag or delete every pair that matches. `fields` are the request's other fields."""
        body = {"action": action, "filter": self._filter(filter or {}), **fields}
        return queue_job(self.connection, f"{self.path()}/examples/bulk", body)

    def take_back(self, job: Job | int, **fields: Any) -> Job:
        """Withdraw an import from its pairs, and delete those that have no other supplier."""
        import_id = job if isinstance(job, int) else job.id
        return self.change_pairs("delete", {"import_id": import_id}, **fields)

    def search(self, q: str, **options: Any) -> Ranking:
        """Rank the dataset's passages, the best first. `options` are `limit` and `cursor`."""
        path, wait = f"{self.path()}/search", {"Prefer": f"wait={WAIT_SECONDS}"}
        return Ranking(self.connection.get(path, {"q": q, **options}, headers=wait))

    def tags(self) -> list[Tag]:
        """All of the project's tags, counted in this dataset."""
        return [Tag(tag) for tag in self.connection.get(f"{self.path()}/tags")["data"]]

    def create_tag(self, name: str) -> Tag:
        """Make a tag in the project, unless it is there."""
        path = f"{self.path(create=True)}/tags"
        return Tag(self.connection.send("POST", path, {"name": name}, repeatable=True))

    def rename_tag(self, tag: NameOrId, name: str) -> None:
        self.connection.send("PUT", self._tag_path(tag), {"name": name})

    def delete_tag(self, tag: NameOrId) -> None:
        """Refused while a pair has it."""
        self.connection.send("DELETE", self._tag_path(tag))

    def _filter(self, filters: Mapping[str, Any]) -> Json:
        asked = {name: value for name, value in filters.items() if value is not None}
        for name in ("tag", "exclude_tag"):
            if name in asked:
                if f"{name}_id" in asked:
                    raise TypeError(f"Give {name} or {name}_id, not both.")
                asked[f"{name}_id"] = self.tag_ids(asked.pop(name))
        for name in ("ids", "tag_id"):
            if not isinstance(asked.get(name, 0), int) and not asked[name]:
                raise ValueError(f"The filter {name} is empty. A query would match every pair.")
        asked |= {f"metadata.{key}": value for key, value in asked.pop("metadata", {}).items()}
        return asked

    def _pair_path(self, pair_id: int) -> str:
        return f"{self.path()}/examples/{pair_id:d}"

    def _tag_path(self, tag: NameOrId) -> str:
        return f"{self.project_path()}/tags/{self.tag_ids(tag)[0]}"
