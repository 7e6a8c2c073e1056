from datetime import datetime
from enum import StrEnum

from pydantic import Field, computed_field

from app.core.schemas import Id, Input, Output
from app.datasets.models import Origin
from app.datasets.names import Name
from app.datasets.tags import MAX_TAGS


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


class Format(StrEnum):
    JSONL = "jsonl"
    PARQUET = "parquet"
    CSV = "csv"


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
    pair_count: int
    profiles: dict[Profile, dict[Split, Yield]] = Field(
        description="What each profile gives, for each split."
    )
    sha256: str = Field(description="Of the `full` export as JSON Lines.")
    size: int = Field(description="Of that export, in bytes.")
    created_at: datetime


class FrozenPairOut(Output):
    id: int
    anchor: str
    positive: str
    negative: str | None
    origin: Origin
    tags: list[str] = Field(description="Their names, when the version was frozen.")
    split: Split

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin_label(self) -> str:
        return self.origin.label


class ExportQuery(Input):
    profile: Profile
    format: Format = Field(
        Format.JSONL, description="`csv` is for spreadsheets, and escapes what they would run."
    )
    split: Split | None = Field(
        None, description="`train` by default; `all` for `full` and `beir`."
    )
