from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

from app.core.schemas import MAX_ID, NO_NUL, Input, Storable
from app.queues.schemas import FilterIn
from app.traces.values import MAX_CHARS


class DeleteQuery(Input):
    confirm: Storable | None = Field(
        None, description="The dataset's name, or the project's slug. A dry run needs none."
    )
    delete_versions: bool = Field(False, description="Delete its frozen versions too.")
    if_empty: bool = Field(
        False,
        description="Only if it holds nothing and no job of it is unfinished. "
        "Then it need not be archived, and its jobs stay.",
    )
    dry_run: bool = False


class SpanDeletionIn(Input):
    filter: FilterIn
    action: Literal["delete"]
    all: bool = Field(False, description="Needed if the filter is empty.")
    dry_run: bool = False
    expected_count: int | None = Field(
        None, ge=0, le=MAX_ID, description="Delete nothing if another number of spans matches."
    )

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if not (self.all or self.filter.model_dump(exclude_none=True)):
            raise PydanticCustomError("filter", 'An empty filter needs "all": true')
        return self


class ErasureIn(Input):
    identity_id: Annotated[
        str, StringConstraints(min_length=1, max_length=MAX_CHARS, pattern=NO_NUL)
    ] = Field(description="As in annotations and signals, and a span's `user_id`.")
    reviewer: bool = Field(False, description="Also what a key of this name wrote as itself.")
    dry_run: bool = False

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.identity_id.isspace():
            raise PydanticCustomError("identity_id", "Give an identity_id that is more than spaces")
        return self
