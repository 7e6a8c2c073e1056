"""The tables, and the slots that identify annotations.

A slot holds one value. It is the span's key, then a hash of the subject (a definition's key or an
evaluation's id), then a hash of the reviewer. So a range of slots is a trace, a span or a subject.
"""

from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.accounts.person import identity_hash
from app.db.dialect import where
from app.db.tables import NEVER_REUSE_IDS, Base, Key, With
from app.traces.ids import SPAN_KEY_BYTES as SPAN_KEY_BYTES
from app.traces.ids import digest

_HASH_BYTES = 8
_ANONYMOUS = digest("")
SUBJECT_BYTES = SPAN_KEY_BYTES + _HASH_BYTES
SLOT_BYTES = SUBJECT_BYTES + _HASH_BYTES
# PostgreSQL cannot index a long value. On SQLite, all values are in the index of the short ones.
IS_SHORT, IS_LONG = "length(value) <= 500", "length(value) > 500"


@lru_cache(maxsize=4096)
def reviewer_hash(identity_id: str | None) -> bytes | None:
    return None if identity_id is None else identity_hash(identity_id)


def slot_of(
    span_key: bytes, key: str | None, parent_id: str | None, reviewer: bytes | None
) -> bytes:
    return span_key + _subject_hash(key, parent_id) + (reviewer or _ANONYMOUS)


@lru_cache(maxsize=4096)
def _subject_hash(key: str | None, parent_id: str | None) -> bytes:
    return digest(f"key {key}" if parent_id is None else f"parent {parent_id}", _HASH_BYTES)


class Definition(Base):
    __tablename__ = "annotation_definitions"
    deleted_with = With.NOTHING
    __table_args__ = (Index(None, "owner_id", "key", unique=True), NEVER_REUSE_IDS)

    id: Mapped[Key]
    owner_id: Mapped[int] = mapped_column(ForeignKey("owners.id"))
    key: Mapped[str]
    title: Mapped[str]
    type: Mapped[str]
    options: Mapped[str]  # JSON
    min: Mapped[float | None]
    max: Mapped[float | None]


def _newest_first(name: str, *columns: str, condition: str) -> Index:
    order = ("owner_id", *columns, "occurred_at", "id")
    return Index(f"ix_annotations_{name}", *order, **where(f"value IS NOT NULL{condition}"))


def _by_span(name: str, *columns: str, condition: str, on_sqlite: str) -> Index:
    order = ("owner_id", "key", *columns, "span_row")
    partial = where(f"span_row IS NOT NULL{condition}", f"span_row IS NOT NULL{on_sqlite}")
    return Index(f"ix_annotations_{name}", *order, **partial)


class Annotation(Base):
    """One person's value for one key, or their correction of one evaluation, on one span.

    A row with no value is a tombstone, kept for good so that an older write cannot undo it. There
    is no foreign key to the span, which may arrive later.
    """

    __tablename__ = "annotations"
    deleted_with = With.SPAN | With.PERSON
    __table_args__ = (
        _newest_first("all", condition=""),
        _newest_first("key", "key", condition=""),
        _newest_first("reviewer", "reviewer", condition=" AND reviewer IS NOT NULL"),
        _newest_first("pending", condition=" AND awaited_span IS NOT NULL"),
        _by_span("span", condition="", on_sqlite=""),
        _by_span("short_value", "value", condition=f" AND {IS_SHORT}", on_sqlite=""),
        _by_span("long_value", condition=f" AND {IS_LONG}", on_sqlite=" AND span_row < 0"),
        Index(None, "awaited_span", **where("awaited_span IS NOT NULL")),
        Index(None, "owner_id", "evaluator", "parent_id", **where("evaluator IS NOT NULL")),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Key]
    owner_id: Mapped[int]
    occurred_at: Mapped[int]  # in microseconds; with the next two, it says which write is latest
    job_id: Mapped[int]
    position: Mapped[int]
    slot: Mapped[bytes] = mapped_column(unique=True)
    awaited_span: Mapped[bytes | None]  # the span's key, for as long as this is pending
    reviewer: Mapped[bytes | None]  # a hash of `identity_id`, which is too long for an index
    key: Mapped[str | None]
    parent_id: Mapped[str | None]
    evaluator: Mapped[str | None]  # the parent's name
    trace_id: Mapped[str]
    span_id: Mapped[str]
    identity_id: Mapped[str | None]
    value: Mapped[str | None]  # JSON
    explanation: Mapped[str | None]
    source: Mapped[str] = mapped_column(server_default="unknown")
    hidden_value: Mapped[str | None]  # JSON: an app's value that a reviewer's overrides
    span_row: Mapped[int | None]  # its span's `id`, if it has a value and is not pending


HAS_VALUE = Annotation.value.is_not(None)
STAMP = (Annotation.occurred_at, Annotation.job_id, Annotation.position)
# Of several people's values, the one that counts comes first: an app's only if there is no other.
PRECEDENCE: tuple[ColumnElement[Any], ...] = (
    Annotation.source == "app",
    *(column.desc() for column in STAMP),
)


class Clearing(Base):
    """The latest removal of all reviewers' values for one subject. No older write applies."""

    __tablename__ = "annotation_clearings"
    deleted_with = With.SPAN
    __table_args__ = ({"sqlite_with_rowid": False},)

    subject: Mapped[bytes] = mapped_column(primary_key=True)
    occurred_at: Mapped[int]
    job_id: Mapped[int]
    position: Mapped[int]


class DeletedTrace(Base):
    """Keeps annotations that were still queued from coming back after their trace was deleted."""

    __tablename__ = "deleted_traces"
    deleted_with = With.NOTHING
    __table_args__ = (Index(None, "owner_id", "last_job_id"),)

    key: Mapped[bytes] = mapped_column(primary_key=True)  # a trace's, or a single span's
    owner_id: Mapped[int]
    last_job_id: Mapped[int]


class DailyCount(Base):
    """How many annotations there are, kept in the transaction that changes them."""

    __tablename__ = "annotation_tallies"
    deleted_with = With.SPAN | With.PERSON
    __table_args__ = ({"sqlite_with_rowid": False},)

    owner_id: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(primary_key=True)  # JSON, or empty for the key's total
    key: Mapped[str] = mapped_column(primary_key=True)  # empty for corrections
    day: Mapped[int] = mapped_column(primary_key=True)  # since 1970, in UTC
    count: Mapped[int]
    pending: Mapped[int]  # of those
