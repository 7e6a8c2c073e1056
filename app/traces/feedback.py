"""What spans need from annotations.

Annotations depend on spans, so spans cannot import them. They implement `Feedback` instead, and
`app.web` hands it to the routes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal, Protocol, Self

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError
from sqlalchemy import Select
from sqlalchemy.orm import Session

from app.core.schemas import Input, Output
from app.traces.instants import StoredTime
from app.traces.schemas import FromJson
from app.traces.values import Name, Remark, Value

MOST_SHOWN = 100  # of one key's values on a span, or of one evaluation's corrections

AnnotationSource = Literal["app", "reviewer", "unknown"]


class Opinion(Output):
    value: Annotated[Value, FromJson]
    identity_id: str | None
    source: AnnotationSource = Field(description="`app` if a `feedback` key wrote it.")
    occurred_at: StoredTime
    explanation: str | None


class SpanAnnotation(Opinion):
    key: str


@dataclass
class SpanFeedback:
    """One span's share, oldest first. The lists are bounded, and the counts are of all."""

    annotations: list[SpanAnnotation] = field(default_factory=list)
    annotation_count: int = 0
    corrections: dict[str, list[Opinion]] = field(default_factory=dict)  # by evaluation id
    correction_counts: dict[str, int] = field(default_factory=dict)
    effective_values: dict[str, Value] = field(default_factory=dict)


class ValueFilter(Input):
    """The spans on which one annotation meets all of these."""

    key: Name | None = Field(None, description="Annotated with this key, by anyone.")
    value: Remark | None = Field(None, description="Equal to this, or with this among its options.")
    min: float | None = Field(None, description="A number of at least this.")
    max: float | None = Field(None, description="A number of at most this.")
    annotated_since: datetime | None = Field(None, description="The earliest `occurred_at`.")
    annotated_until: datetime | None = Field(None, description="Only values from before this.")

    @model_validator(mode="after")
    def _names_its_key(self) -> Self:
        given = [name for name in ValueFilter.model_fields if getattr(self, name) is not None]
        if given and self.key is None:
            raise PydanticCustomError("key", f"With {given[0]}, give the annotation's key too")
        return self


class Feedback(Protocol):
    def attach(self, session: Session, owner_id: int, span_keys: Sequence[bytes]) -> None:
        """End the wait of pending annotations, in the transaction that stores their spans."""

    def of_spans(self, session: Session, span_keys: Sequence[bytes]) -> dict[bytes, SpanFeedback]:
        """By span key, with an entry for each."""

    def span_rows(self, session: Session, owner_id: int, wanted: ValueFilter) -> list[Select[int]]:
        """The matches' `Span.id`, with repeats, in parts that an index each gives in order."""

    def delete_trace(self, session: Session, owner_id: int, trace_id: str) -> bool:
        """Delete its annotations and void the queued ones. Returns whether it had any."""
