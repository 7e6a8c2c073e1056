from datetime import datetime

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now, where
from app.db.tables import NEVER_REUSE_IDS, Base, Key, With

# The texts that spans are found by. PostgreSQL cannot index a long one, so those are left out.
LABELS = ("session_id", "user_id", "error", "name", "model")
MAX_INDEXED_CHARS = 500
FAILED = "status = 'error'"  # nearly all others are ok, and need no index to be found


def is_indexed(label: str) -> str:
    return f"length({label}) <= {MAX_INDEXED_CHARS}"


class Span(Base):
    """A span never changes. A `deployment` span is also a log, under the same id."""

    __tablename__ = "spans"
    deleted_with = With.SPAN | With.PERSON
    __table_args__ = (
        Index(None, "owner_id", "id"),
        Index(None, "owner_id", "kind", "id"),
        Index(None, "owner_id", "status", "id", **where(FAILED)),
        Index(None, "owner_id", "created_at", "id"),
        *(
            Index(None, "owner_id", label, "id", **where(is_indexed(label), f"{label} IS NOT NULL"))
            for label in LABELS
        ),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Key]
    owner_id: Mapped[int]
    key: Mapped[bytes] = mapped_column(unique=True)
    kind: Mapped[str]
    created_at: Mapped[int]  # this and the next two are in microseconds
    started_at: Mapped[int | None]
    ended_at: Mapped[int | None]
    trace_id: Mapped[str]
    span_id: Mapped[str]
    parent_span_id: Mapped[str | None]
    name: Mapped[str | None]
    input: Mapped[str]  # this and the next three are JSON
    output: Mapped[str]
    attributes: Mapped[str]
    resource: Mapped[str]
    model: Mapped[str | None]
    user_id: Mapped[str | None]
    session_id: Mapped[str | None]
    status: Mapped[str | None]  # null if it was stored before statuses were
    error: Mapped[str | None]


class DeletedSpan(Base):
    """Whose a span was, so that an erasure still finds the retrieval events that came of it."""

    __tablename__ = "deleted_spans"
    deleted_with = With.PERSON
    __table_args__ = (Index(None, "owner_id", "user"), {"sqlite_with_rowid": False})

    key: Mapped[bytes] = mapped_column(primary_key=True)
    owner_id: Mapped[int]
    user: Mapped[bytes]  # an `identity_hash`


class ExportProblem(Base):
    """How many of an owner's OTLP spans met one kind of problem. Exporters seldom show these."""

    __tablename__ = "export_problems"
    deleted_with = With.PERSON

    owner_id: Mapped[int] = mapped_column(primary_key=True)
    cause: Mapped[str] = mapped_column(primary_key=True)
    spans: Mapped[int]
    message: Mapped[str]  # the latest
    last_seen_at: Mapped[datetime]


class RecordedSpan(Base):
    """The span gave a retrieval event. Sent again, it gives none, even if that one was deleted."""

    __tablename__ = "recorded_spans"
    deleted_with = With.DATASET | With.SPAN
    __table_args__ = ({"sqlite_with_rowid": False},)

    span_key: Mapped[bytes] = mapped_column(primary_key=True)
    dataset_id: Mapped[int] = mapped_column(primary_key=True)


class Evaluation(Base):
    """An evaluator's output. It never changes; corrections are annotations that refer to it."""

    __tablename__ = "evaluations"
    deleted_with = With.SPAN
    __table_args__ = (Index(None, "owner_id", "name"),)

    id: Mapped[str] = mapped_column(primary_key=True)  # a hash of the span and the output
    owner_id: Mapped[int]
    span_key: Mapped[bytes] = mapped_column(index=True)
    name: Mapped[str]
    output_type: Mapped[str]
    options: Mapped[str]  # JSON
    value: Mapped[str]  # JSON
    explanation: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=Now())
