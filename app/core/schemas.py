"""Base classes and field types for what the API takes and gives."""

from operator import not_
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from app.core.errors import pattern

MAX_ID = 10**18 - 1

Id = Annotated[int, Field(ge=1, le=MAX_ID)]
# For any text that reaches a text column or a query: PostgreSQL refuses NUL.
NO_NUL = pattern(r"^[^\x00]*$", "Remove the NUL character (U+0000)")
Storable = Annotated[str, StringConstraints(pattern=NO_NUL)]


class Input(BaseModel):
    """A JSON body or a query string. Bodies are checked strictly: `"4"` is not a number."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Output(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, json_schema_serialization_defaults_required=True, defer_build=True
    )


class FixOut(Output):
    reason: str = Field(description="The start of a sentence that ends in the options.")
    options: dict[str, str | int | bool | list[str]] = Field(
        description="Query options to send on top of those that were refused."
    )
    placeholders: list[str] = Field(description="The values in `options` that you must replace.")


class ErrorOut(Output):
    error: str = Field(description="A code that programs can rely on.")
    message: str = Field(description="The cause and the fix, for people.")
    details: list[dict[str, Any]]
    cause: str | None = Field(
        None, exclude_if=not_, description="With `fixes`: the message without them."
    )
    fixes: list[FixOut] = Field(
        [], exclude_if=not_, description="Alternatives, if options would settle the error."
    )
