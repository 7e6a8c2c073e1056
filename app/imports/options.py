"""What a client can say about an import, all of it in the query string."""

import codecs
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.core.schemas import Id, Storable
from app.datasets.names import Name
from app.datasets.tags import MAX_TAGS_ON_PAIR

Format = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]

MAX_FILENAME_CHARS = 255

# Python counts these among its text encodings, but no file is saved in them.
_NOT_FOR_FILES = {"idna", "punycode", "raw-unicode-escape", "unicode-escape"}


class ReadOptions(BaseModel):
    """How to read a file. Each option overrides what would be worked out from the content."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    anchor: str | None = Field(
        None, description="The anchor's column: a name, or with `header=false` a position from 1."
    )
    positive: str | None = Field(None, description="The positive's column.")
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
    max_negatives: int | None = Field(
        None, ge=0, description="Use only the first N negatives of each record."
    )
    format: Format | None = Field(None, description="Else the content decides.")
    encoding: str = Field("utf-8", description="Such as `cp1252` or `utf-16`.")
    delimiter: str | None = Field(None, description="One character, or `tab`.")
    quoting: Literal["standard", "none"] = Field(
        "standard", description="With `none`, a double quote is ordinary text."
    )
    header: bool = Field(True, description="`false` if the first row is already data.")
    sheet: str | None = Field(None, description="The name of the xlsx sheet to read.")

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


class ImportQuery(ImportOptions):
    upload_id: Id | None = Field(None, description="An upload to import, in place of a body.")
