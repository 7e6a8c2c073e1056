from datetime import datetime
from typing import Any

from pydantic import Field

from app.core.schemas import ErrorOut, Output
from app.datasets.metadata import Metadata
from app.imports.reading import Layout
from app.jobs.schemas import Advice


class UploadOut(Output):
    id: int
    filename: str | None
    size: int = Field(description="In bytes.")
    sha256: str
    options: dict[str, Any] = Field(description="Those of its last preview, to ask for it again.")
    created_at: datetime


class PreviewRow(Advice):
    """A pair as it would be stored, or else why the row would be rejected."""

    line: int
    anchor: str | None = None
    positive: str | None = None
    negative: str | None = None
    tags: list[str] = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    error: str | None = None
    message: str | None = None
    excerpt: str | None = None


class RawRow(Output):
    line: int
    cells: list[str] = Field(description="The start of each column's value.")


class Preview(Layout):
    """How the start of a file is read. A dry run checks all of it."""

    rows: list[PreviewRow] = Field(description="The first 20; none while `error` is set.")
    raw_rows: list[RawRow] = Field(description="The opening records, before any mapping.")
    fraction_read: float = Field(description="How much of the file was read for this, 0 to 1.")
    error: ErrorOut | None = Field(description="`mapping_required`, until an option settles it.")
