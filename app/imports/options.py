"""What a client can say about an import, all of it in the query string."""

import codecs
import re
from typing import Any, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    field_serializer,
    field_validator,
    model_validator,
)

from app.core.schemas import Id, Storable
from app.datasets.names import Name
from app.datasets.tags import MAX_TAGS_ON_PAIR

Format = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]
FoundFormat = Format | Literal["beir", "llamaindex"]  # these two go only by their content

MAX_FILENAME_CHARS = 255
_MAX_REPEATS = 100
_CONDITION = re.compile(r"\s*([^<>=!].*?)\s*(>=|<=|!=|==?|>|<)\s*(.*?)\s*", re.DOTALL)
_ORDERED = re.compile(r"(?i)[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?%?|\d{4}-\d\d.*", re.ASCII)

# Python counts these among its text encodings, but no file is saved in them.
_NOT_FOR_FILES = {"idna", "punycode", "raw-unicode-escape", "unicode-escape"}


class Condition(NamedTuple):
    """One `where`."""

    column: str
    comparison: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if len(text) > 500 or not (parts := _CONDITION.fullmatch(text)):
            raise ValueError("give COLUMN=VALUE, or use one of != >= <= > <")
        if parts[2][0] in "<>" and not _ORDERED.fullmatch(parts[3]):
            raise ValueError(
                f"{parts[2]} takes a number, or a date such as 2024-01-31; for a text use = or !="
            )
        return cls(parts[1], parts[2].replace("==", "="), parts[3])


class ReadOptions(BaseModel):
    """How to read a file. Each option overrides what would be worked out from the content."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    into: Literal["pairs", "corpus"] = Field(
        "pairs", description="With `corpus`, each row is a passage that no pair need have."
    )
    anchor: list[str] = Field(
        [],
        max_length=_MAX_REPEATS,
        description="The anchor's column: a name, a dotted path, or with `header=false` a position "
        "from 1. Repeats, to join columns with a blank line.",
    )
    positive: str | None = Field(None, description="The positive's column, or the passage's.")
    negative: list[str] = Field(
        [], max_length=1000, description="A column of negatives. Repeats; empty means none."
    )
    tag: list[Name] = Field(
        [],
        max_length=MAX_TAGS_ON_PAIR,
        description="A tag for every row, duplicates too. Repeats; a missing tag is made.",
    )
    tags_column: str | None = Field(
        None, description="A column of per-row tags: a list, or names between commas."
    )
    label: str | None = Field(None, description="A yes or no column; rows with a no are rejected.")
    where: list[str] = Field(
        [],
        max_length=_MAX_REPEATS,
        description="Keep the rows for which `COLUMN=VALUE`, `!=`, `>=`, `<=`, `>` or `<` holds, "
        "and reject the others. Repeats.",
    )
    ignore: list[str] = Field(
        [], max_length=1000, description="A column that does not matter. Repeats."
    )
    metadata_column: list[str] = Field(
        [],
        max_length=_MAX_REPEATS,
        description="A column to keep as metadata; one of objects gives its keys. Repeats.",
    )
    lists: Literal["parse", "text"] | None = Field(
        None, description="Whether a cell that spells a list, such as `['a', 'b']`, is that list."
    )
    pairing: Literal["position", "all"] | None = Field(
        None, description="How a list of anchors goes with a list of positives."
    )
    codes: Literal["keep"] | None = Field(
        None, description="Take values for texts even if they look like ids, or are yes and no."
    )
    max_negatives: int | None = Field(
        None, ge=0, description="Use only the first N negatives of each record."
    )
    format: Format | None = Field(None, description="Else the content decides.")
    encoding: str = Field("utf-8", description="Such as `cp1252` or `utf-16`.")
    delimiter: str | None = Field(None, description="One character, or `tab`.")
    quoting: Literal["standard", "none"] | None = Field(
        None,
        description="With `none`, a double quote is ordinary text. With `standard`, it encloses a "
        "cell even if that cell's lines look like rows.",
    )
    header: bool = Field(True, description="`false` if the first row is already data.")
    sheet: str | None = Field(None, description="The name of the xlsx sheet to read.")

    def named(self, option: str) -> list[str]:
        """The columns that an option names."""
        if option == "where":
            return [condition.column for condition in self.conditions()]
        given = getattr(self, option)
        return [name for name in (given if isinstance(given, list) else [given]) if name]

    def named_columns(self) -> list[tuple[str, str]]:
        """Each column that any option names, after that option."""
        roles = ("anchor", "positive", "negative", "tags_column", "metadata_column")
        options = (*roles, "label", "where", "ignore")
        return [(option, name) for option in options for name in self.named(option)]

    def conditions(self) -> list[Condition]:
        return list(map(Condition.parse, self.where))

    @model_validator(mode="after")
    def _only_passages(self) -> Self:
        of_pairs = self.anchor or self.negative or self.tag or self.tags_column
        if self.into == "corpus" and of_pairs:
            raise ValueError("a passage of the corpus has no anchor, negative or tags")
        return self

    @field_validator("anchor", "where", "ignore", "metadata_column", mode="before")
    @classmethod
    def _distinct(cls, given: Any) -> Any:
        """Stored options give one anchor as a text."""
        return list(dict.fromkeys(filter(None, given if isinstance(given, list) else [given])))

    @field_serializer("anchor")
    def _one_as_text(self, anchor: list[str]) -> str | list[str]:
        return anchor[0] if len(anchor) == 1 else anchor

    @field_validator("where")
    @classmethod
    def _conditions(cls, where: list[str]) -> list[str]:
        for condition in where:
            Condition.parse(condition)
        return where

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
            if codecs.lookup(name).name not in _NOT_FOR_FILES:
                return name
        except (LookupError, ValueError):
            pass
        raise ValueError("give a text encoding, such as utf-8, cp1252 or utf-16")

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
            raise ValueError("give one character other than a quote or a line end, or 'tab'")
        return delimiter


class UploadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    filename: Storable | None = Field(
        None, max_length=MAX_FILENAME_CHARS, description="A name to show. It decides nothing."
    )


class ImportOptions(UploadOptions, ReadOptions):
    invalid_row_policy: Literal["skip", "fail"] = Field(
        "skip", description="`fail` lists every bad row and writes nothing."
    )
    dry_run: bool = Field(False, description="Give the exact counts, and write nothing.")
    source: Name | None = Field(
        None, description="The file is the whole of this source: rows that it lost are withdrawn."
    )
    allow_removals: bool = Field(
        False, description="Sync even if most of the source goes, or more rows are rejected."
    )


class PreviewQuery(ImportOptions):
    from_line: int = Field(1, ge=1, description="Show the rows from this line on.")


class ImportQuery(ImportOptions):
    upload_id: Id | None = Field(None, description="An upload to import, in place of a body.")
