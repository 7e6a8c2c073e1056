from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, computed_field, model_validator
from pydantic_core import PydanticCustomError

from app.accounts.service import SLUG_PATTERN, SLUG_RULE
from app.core.errors import pattern
from app.core.schemas import Id, Input, Output, Storable
from app.datasets.models import Origin
from app.datasets.names import Name
from app.http.pagination import Page, PageQuery

TagList = Annotated[list[Id], Field(max_length=1000)]


class ProjectIn(Input):
    slug: str = Field(pattern=pattern(SLUG_PATTERN, f"Use {SLUG_RULE}"))


class ProjectOut(Output):
    owner_slug: str
    slug: str
    default_dataset_id: int


class Named(Input):
    name: Name


class OriginCount(Output):
    origin: Origin
    label: str
    count: int


class DatasetOut(Output):
    id: int
    name: str
    is_default: bool
    archived_at: datetime | None
    ready_count: int = Field(description="How many pairs it holds.")
    origins: list[OriginCount]


class DatasetList(Page[DatasetOut]):
    max_datasets: int


class TagName(Output):
    id: int
    name: str


class TagOut(TagName):
    count: int = Field(description="How many pairs of this dataset have the tag.")


class PairOut(Output):
    id: int
    anchor: str
    positive: str
    negative: str | None
    revision: int
    origin: Origin
    tag_ids: list[int]
    import_id: int | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin_label(self) -> str:
        return self.origin.label


class PairFilter(Input):
    tag_id: Id | None = None
    origin: Origin | None = None
    import_id: Id | None = Field(None, description="The id of the import's job.")
    event_id: Storable | None = Field(
        None, min_length=1, description="The pairs of this retrieval event's latest promotion."
    )
    q: Storable | None = Field(
        None,
        max_length=256,
        description="A literal part of any of the three texts, in any letter case.",
    )


class PairQuery(PairFilter, PageQuery):
    pass


class PairIn(Input):
    anchor: str
    positive: str
    negative: str | None = None
    tag_ids: TagList = Field([], description="A pair that is there already gains them.")
    origin: Literal["manual", "playground"] = Field(
        "manual", description="A `playground` save also gets the tag `retrieval_feedback`."
    )


class PairChange(Input):
    """What is left out stays as it is."""

    expected_revision: Id
    anchor: str | None = None
    positive: str | None = None
    negative: str | None = Field(None, description="`null` removes it.")
    tag_ids: TagList | None = Field(None, description="Replaces the whole list.")


class PairGuard(Input):
    expected_revision: Id | None = Field(None, description="Refuse if the pair has another.")


class PairTags(Input):
    example_id: Id
    expected_revision: Id
    tag_ids: TagList = Field(description="Replaces the whole list.")


class TagBatch(Input):
    items: list[PairTags] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _each_pair_once(self) -> Self:
        if len({item.example_id for item in self.items}) < len(self.items):
            raise PydanticCustomError("items", "Name each example_id once")
        return self


class BulkChange(Input):
    filter: PairFilter = Field(default_factory=PairFilter)
    action: Literal["add_tags", "remove_tags", "delete"]
    tag_ids: TagList = Field([], description="The tags to add or remove.")
    all: bool = Field(False, description="Confirms that an empty filter means every pair.")
    dry_run: bool = Field(False, description="Count, and change nothing.")

    @model_validator(mode="after")
    def _says_what_it_means(self) -> Self:
        if not (self.all or any(self.filter.model_dump().values())):
            raise PydanticCustomError("all", 'Give a filter, or "all": true to change every pair')
        if self.action == "delete" and self.tag_ids:
            raise PydanticCustomError("tag_ids", "To delete by tag, give filter.tag_id instead")
        if self.action != "delete" and not self.tag_ids:
            raise PydanticCustomError("tag_ids", "Give the tag_ids to add or remove")
        return self
