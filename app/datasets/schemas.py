from datetime import datetime

from pydantic import Field, computed_field

from app.accounts.service import SLUG_PATTERN, SLUG_RULE
from app.core.paging import Page, PageQuery
from app.core.schemas import Id, Input, Output
from app.datasets.models import Origin
from app.datasets.names import Name


class ProjectIn(Input):
    slug: str = Field(pattern=SLUG_PATTERN, description=f"A slug is {SLUG_RULE}.")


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


class TagOut(Output):
    id: int
    name: str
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


class PairQuery(PairFilter, PageQuery):
    pass
