from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator
from pydantic_core import PydanticCustomError

from app.core.errors import pattern
from app.core.schemas import Input, Output

Scope = Literal["write", "read", "review", "feedback"]

_PRINTABLE = pattern(r"^[^\x00-\x1f\x7f-\x9f]*$", "Leave out control characters")
KeyName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256, pattern=_PRINTABLE)
]


class KeyIn(Input):
    scope: Scope = "write"
    name: KeyName | None = Field(None, description="Who the key annotates and reviews as.")

    @model_validator(mode="after")
    def _a_reviewer_has_a_name(self) -> Self:
        if self.scope == "review" and self.name is None:
            raise PydanticCustomError("name", "A key with the scope 'review' needs a name")
        return self


class KeyOut(Output):
    id: int
    name: str | None
    scope: Scope
    hint: str = Field(description="The key's first characters.")
    created_at: datetime
    revoked_at: datetime | None


class NewKey(KeyOut):
    key: str = Field(description="It cannot be shown again.")
