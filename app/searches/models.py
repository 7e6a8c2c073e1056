from enum import StrEnum

from sqlalchemy import Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from app.datasets.models import JoinedIds
from app.db.dialect import where
from app.db.tables import Base, Key, With


class State(StrEnum):
    UNREVIEWED = "unreviewed"
    REVIEWED = "reviewed"
    PROMOTED = "promoted"

    @classmethod
    def of(cls, review_revision: int, promoted_revision: int) -> "State":
        if not review_revision:
            return cls.UNREVIEWED
        return cls.PROMOTED if promoted_revision == review_revision else cls.REVIEWED


class RetrievalEvent(Base):
    __tablename__ = "retrieval_events"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = (
        UniqueConstraint("dataset_id", "event_id"),
        Index(None, "dataset_id", "state", "id"),
        Index("ix_retrieval_events_suggested", "dataset_id", "id", **where("suggested")),
        Index(
            "ix_retrieval_events_suggested_state", "dataset_id", "state", "id", **where("suggested")
        ),
    )

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[str]  # the sender's, which it may use again after a delete
    state: Mapped[str]
    review_revision: Mapped[int]  # 0 before the first review
    promoted_revision: Mapped[int]  # 0 before the first promotion
    created_at: Mapped[float]  # seconds since 1970, which are quick to write in bulk
    review: Mapped[str | None]  # a `Review` as JSON
    reviewer: Mapped[str | None]  # who saved that revision, if they have a name
    search: Mapped[str]  # a `Search` as JSON
    suggested: Mapped[bool] = mapped_column(server_default=false())  # its signals suggest a review


class Signal(Base):
    """What one end user did with one result. There is no foreign key: the event may come later."""

    __tablename__ = "signals"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = (Index(None, "dataset_id", "event_id"),)

    key: Mapped[bytes] = mapped_column(primary_key=True)  # a hash of the next four
    dataset_id: Mapped[int]
    event_id: Mapped[str]
    rank: Mapped[int]
    identity_id: Mapped[str | None]
    clicked: Mapped[bool]
    verdict: Mapped[str | None]  # `helpful` or `not_helpful`
    job_id: Mapped[int]  # with `line`, when the verdict was sent
    line: Mapped[int]


class EventKey(Base):
    """Gives out `RetrievalEvent.id`, a chunk at a time."""

    __tablename__ = "event_keys"
    deleted_with = With.NOTHING

    id: Mapped[Key]


class Promotion(Base):
    """Outlives its event, so that sending an old file again brings nothing back."""

    __tablename__ = "promotions"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[str] = mapped_column(primary_key=True)
    event_key: Mapped[int] = mapped_column(primary_key=True)
    review_revision: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[bytes]  # of the review and the pairs that it gives
    example_ids: Mapped[tuple[int, ...]] = mapped_column(JoinedIds)
    retracted_ids: Mapped[tuple[int, ...]] = mapped_column(JoinedIds)


class DeletedEvent(Base):
    """Where an event came from, so that an erasure still finds its promotions and its jobs."""

    __tablename__ = "deleted_events"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[str] = mapped_column(primary_key=True)
    event_key: Mapped[int] = mapped_column(primary_key=True)
    user: Mapped[bytes | None]  # this and the next two are an `EventOrigin`
    trace_id: Mapped[str | None]
    span_id: Mapped[str | None]
