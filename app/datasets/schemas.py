from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, computed_field, model_validator
from pydantic_core import PydanticCustomError

from app.accounts.service import SLUG_PATTERN, SLUG_RULE
from app.core.errors import pattern
from app.core.schemas import MAX_ID, Id, Input, Output, Storable
from app.datasets.metadata import MAX_KEYS, Metadata, unpack_metadata
from app.datasets.models import Origin
from app.datasets.names import Name
from app.http.pagination import Page, PageQuery

TagList = Annotated[list[Id], Field(max_length=1000)]
# Never empty: a list that a program filled with nothing must not come to mean every pair.
OneOrMoreIds = Annotated[
    list[Id],
    Field(min_length=1, max_length=1000),
    BeforeValidator(lambda ids: ids if isinstance(ids, list) else [ids]),
]
# Checked by `pack_metadata`, as an import's is.
GivenMetadata = dict[str, Any]

_METADATA_RULE = "Up to 32 keys with text, number or boolean values, and 8 KiB in all."
_METADATA_FILTER = "metadata."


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
    metadata: Annotated[Metadata, BeforeValidator(unpack_metadata)] = Field(
        validation_alias="packed_metadata"
    )
    import_id: int | None = Field(description="The import that created it.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin_label(self) -> str:
        return self.origin.label


class SupplierOut(Output):
    kind: Literal["person", "source", "import", "promotion"]
    source: str | None = None
    import_id: int | None = None
    event_id: str | None = None


class SourceOut(Output):
    name: str
    holds: str = Field(description="What its rows are, such as `pairs`.")
    count: int = Field(description="How many it supplies now.")
    last_import_id: int = Field(description="The job of its last sync.")
    synced_at: datetime


class PairFilter(Input):
    ids: OneOrMoreIds | None = Field(None, description="Any of these pairs.")
    tag_id: OneOrMoreIds | None = Field(None, description="Pairs with any of these tags.")
    exclude_tag_id: OneOrMoreIds | None = Field(None, description="Pairs with none of these.")
    source: Name | None = Field(None, description="The pairs that this source supplies.")
    metadata: Metadata = Field(
        {}, max_length=MAX_KEYS, description="In a query, give each as `metadata.KEY=VALUE`."
    )
    origin: Annotated[Origin, BeforeValidator(Origin)] | None = None
    import_id: Id | None = Field(None, description="The pairs that this import's job created.")
    event_id: Storable | None = Field(
        None, min_length=1, description="The pairs of this retrieval event's latest promotion."
    )
    q: Storable | None = Field(
        None,
        max_length=256,
        description="A literal part of any of the three texts, in any letter case.",
    )

    @model_validator(mode="before")
    @classmethod
    def _gather_metadata(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("metadata", {}), dict):
            return given
        fields: dict[str, Any] = {"metadata": {}} | given
        for name in filter(lambda name: name.startswith(_METADATA_FILTER), given):
            if isinstance(value := fields.pop(name), list):
                raise PydanticCustomError("metadata", "Give each metadata key one value")
            fields["metadata"] = fields["metadata"] | {name.removeprefix(_METADATA_FILTER): value}
        return fields

    @property
    def given(self) -> set[str]:
        """The names of the filters that narrow anything."""
        return {name for name in PairFilter.model_fields if getattr(self, name)}


class PairQuery(PairFilter, PageQuery):
    pass


class PairIn(Input):
    anchor: str
    positive: str
    negative: str | None = None
    tag_ids: TagList = Field([], description="A pair that is there already gains them.")
    metadata: GivenMetadata = Field({}, description=f"{_METADATA_RULE} It gains these too.")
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
    metadata: GivenMetadata | None = Field(None, description=f"Replaces it all. {_METADATA_RULE}")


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
    expected_count: int | None = Field(
        None, ge=0, le=MAX_ID, description="Refuse, and change nothing, if another number matches."
    )
    expected_revisions: dict[Id, Id] = Field(
        {},
        max_length=1000,
        description="By id, for pairs in `filter.ids`. Refuse if one of them has another revision.",
    )
    allow_removals: bool = Field(
        False, description="Take an import back even if its pairs' other suppliers are unknown."
    )

    @property
    def withdraws(self) -> int | None:
        """The import to withdraw from the pairs that match, in place of deleting them outright."""
        return self.filter.import_id if self.action == "delete" else None

    @property
    def takes_back(self) -> int | None:
        """The import to withdraw from every pair that it holds."""
        return self.withdraws if self.filter.given == {"import_id"} else None

    @model_validator(mode="after")
    def _says_what_it_means(self) -> Self:
        if not (self.all or self.filter.given):
            raise PydanticCustomError("all", 'Give a filter, or "all": true to change every pair')
        if self.action == "delete" and self.tag_ids:
            raise PydanticCustomError("tag_ids", "To delete by tag, give filter.tag_id instead")
        if self.action != "delete" and not self.tag_ids:
            raise PydanticCustomError("tag_ids", "Give the tag_ids to add or remove")
        if not self.expected_revisions.keys() <= set(self.filter.ids or ()):
            raise PydanticCustomError("ids", "Give filter.ids for each of the expected_revisions")
        return self
