from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now, where
from app.db.tables import NEVER_REUSE_IDS, Base, Key, With


class AnnotationQueue(Base):
    __tablename__ = "annotation_queues"
    deleted_with = With.PERSON
    __table_args__ = (Index(None, "owner_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    owner_id: Mapped[int] = mapped_column(ForeignKey("owners.id"))
    display_name: Mapped[str]
    description: Mapped[str]
    project_id: Mapped[str | None]  # any text: orq.ai's SDKs require one
    keys: Mapped[str]  # JSON: the definitions that it asks for, or none for all
    reviewers_per_item: Mapped[int]
    updated_by_id: Mapped[str | None]  # the API key's name
    created: Mapped[datetime] = mapped_column(default=Now())
    updated: Mapped[datetime] = mapped_column(default=Now())
    completed_at: Mapped[datetime | None]


class QueueItem(Base):
    """A span in a queue. It goes when its span does."""

    __tablename__ = "queue_items"
    deleted_with = With.SPAN
    __table_args__ = (
        Index(None, "span_key", "queue_id", unique=True),
        Index(None, "queue_id", "id"),
        Index("ix_queue_items_open", "queue_id", "id", **where("completed_at IS NULL")),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Key]
    queue_id: Mapped[int] = mapped_column(ForeignKey("annotation_queues.id", ondelete="CASCADE"))
    span_key: Mapped[bytes] = mapped_column(ForeignKey("spans.key", ondelete="CASCADE"))
    done_count: Mapped[int] = mapped_column(server_default="0")
    completed_at: Mapped[datetime | None]  # once as many have done it as the queue asks for


class Turn(StrEnum):
    HELD = "held"
    DONE = "done"
    SKIPPED = "skipped"


class Assignment(Base):
    """One reviewer's turn at one item."""

    __tablename__ = "queue_assignments"
    deleted_with = With.SPAN | With.PERSON
    __table_args__ = (Index(None, "queue_id", "reviewer", "turn"),)

    item_id: Mapped[int] = mapped_column(
        ForeignKey("queue_items.id", ondelete="CASCADE"), primary_key=True
    )
    reviewer: Mapped[bytes] = mapped_column(primary_key=True)  # as in `Annotation`
    queue_id: Mapped[int]
    identity_id: Mapped[str]
    turn: Mapped[str]
    held_until: Mapped[datetime | None]


class Bookmark(Base):
    """No earlier item is left for this reviewer, so `next` need not pass all that they did."""

    __tablename__ = "queue_bookmarks"
    deleted_with = With.PERSON

    queue_id: Mapped[int] = mapped_column(
        ForeignKey("annotation_queues.id", ondelete="CASCADE"), primary_key=True
    )
    reviewer: Mapped[bytes] = mapped_column(primary_key=True)
    item_id: Mapped[int]


IS_OPEN = QueueItem.completed_at.is_(None)
