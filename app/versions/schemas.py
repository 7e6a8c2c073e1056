from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field, computed_field

from app.core.schemas import Id, Input, Output
from app.datasets.metadata import Metadata
from app.datasets.models import Origin
from app.datasets.names import Name
from app.datasets.tags import MAX_TAGS
from app.http.pagination import Page, PageQuery, cursor_field


class Profile(StrEnum):
    PAIRS = "pairs"
    TRIPLETS = "triplets"
    FLAGEMBEDDING = "flagembedding"
    BEIR = "beir"
    FULL = "full"

    @property
    def default_split(self) -> "Split":
        return Split.ALL if self in (Profile.BEIR, Profile.FULL) else Split.TRAIN


class Split(StrEnum):
    TRAIN = "train"
    EVAL = "eval"
    ALL = "all"


class SplitBy(StrEnum):
    ANCHOR = "anchor"
    PASSAGE = "passage"


class Format(StrEnum):
    JSONL = "jsonl"
    PARQUET = "parquet"
    CSV = "csv"


class ExportQuery(Input):
    profile: Profile
    format: Format = Field(
        Format.JSONL, description="`csv` is for spreadsheets, and escapes what they would run."
    )
    split: Split | None = Field(
        None, description="`train` by default; `all` for `full` and `beir`."
    )

    @property
    def side(self) -> Split:
        return self.split or self.profile.default_split


class VersionIn(Input):
    name: Name | None = None
    tag_ids: list[Id] = Field(
        [], max_length=MAX_TAGS, description="A pair needs any one of them. Empty takes every pair."
    )
    exclude_tag_ids: list[Id] = Field(
        [], max_length=MAX_TAGS, description="A pair with any one of them is left out."
    )
    eval_fraction: float = Field(
        0, ge=0, le=1, description="About this share of the anchors goes to the `eval` split."
    )
    split_by: SplitBy = Field(
        SplitBy.ANCHOR,
        description="`passage` keeps all pairs that share an anchor or a positive on one side.",
    )
    for_export: ExportQuery | None = Field(
        None,
        description="The export that the version is wanted for. The job then fails if that would "
        "have no rows, and reuses a version that is the same in every respect.",
    )


class Selection(Output):
    tag_ids: list[int]
    tags: list[str] = Field(description="Their names, when the version was frozen.")
    exclude_tag_ids: list[int]
    exclude_tags: list[str]


class Yield(Output):
    rows: int = Field(description="In the export; for `beir`, its judgments.")
    left_out: int = Field(description="The split's pairs that add nothing to the export.")


class VersionOut(Output):
    id: int
    name: str | None
    selection: Selection
    eval_fraction: float
    split_by: SplitBy
    pair_count: int
    corpus_count: int = Field(
        description="Passages of the corpus. With none, `beir` holds only those that pairs have."
    )
    eval_seen_in_train: int | None = Field(
        description="How many `eval` pairs have a positive that is also one in `train`."
    )
    unaudited: int | None = Field(description="How many of its pairs no audit has seen.")
    profiles: dict[Profile, dict[Split, Yield]] = Field(
        description="What each profile gives, for each split."
    )
    sha256: str = Field(description="Of the `full` export as JSON Lines.")
    size: int = Field(description="Of that export, in bytes.")
    created_at: datetime


class FrozenPairQuery(PageQuery):
    cursor: str | None = cursor_field(r"^[0-9]{1,18}\.[0-9]{1,18}$")  # a `Place`


class FrozenPair(Output):
    id: int
    anchor: str
    positive: str
    negative: str | None
    origin: Origin
    tags: list[str] = Field(description="Their names, when the version was frozen.")
    metadata: Metadata = Field({})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin_label(self) -> str:
        return self.origin.label


class FrozenPairOut(FrozenPair):
    split: Split


Change = Literal["added", "removed"]


class DiffQuery(PageQuery):
    from_id: Id = Field(alias="from", description="The version to compare with.")
    change: Change | None = Field(None, description="List only these. The counts stay whole.")


class ChangedPairOut(FrozenPair):
    change: Change


class DiffOut(Page[ChangedPairOut]):
    added: int
    removed: int
