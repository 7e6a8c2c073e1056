"""What spans need from annotations.

Annotations depend on spans, so spans cannot import them. They implement `Feedback` instead, and
`app.web` hands it to the routes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Protocol

from pydantic import Field
from sqlalchemy.orm import Session

from app.core.schemas import Output
from app.traces.instants import StoredTime
from app.traces.schemas import FromJson
from app.traces.values import Value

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


class Feedback(Protocol):
    def attach(self, session: Session, owner_id: int, span_keys: Sequence[bytes]) -> None:
        """End the wait of pending annotations, in the transaction that stores their spans."""

    def of_spans(self, session: Session, span_keys: Sequence[bytes]) -> dict[bytes, SpanFeedback]:
        """By span key, with an entry for each."""

    def delete_trace(self, session: Session, owner_id: int, trace_id: str) -> bool:
        """Delete its annotations and void the queued ones. Returns whether it had any."""
