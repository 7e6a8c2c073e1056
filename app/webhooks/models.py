from datetime import datetime
from enum import StrEnum

from sqlalchemy import CheckConstraint, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now, where
from app.db.tables import EXPIRES, NEVER_REUSE_IDS, Base, Key, With


class Webhook(Base):
    __tablename__ = "webhooks"
    deleted_with = With.NOTHING
    __table_args__ = (Index(None, "owner_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    owner_id: Mapped[int] = mapped_column(ForeignKey("owners.id"))
    url: Mapped[str]  # it may hold a token, so it is never logged
    event_names: Mapped[str]  # separated by spaces
    secret: Mapped[str]  # in plain, since signing needs it
    created_at: Mapped[datetime] = mapped_column(default=Now())

    @property
    def events(self) -> list[str]:
        return self.event_names.split()


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class Delivery(Base):
    """One attempt to send one event to one webhook. One that fails adds the next."""

    __tablename__ = "webhook_deliveries"
    deleted_with = With.NOTHING
    __table_args__ = (
        CheckConstraint("(status = 'pending') = (finished_at IS NULL)", name="end"),
        Index(None, "webhook_id", "id"),
        Index("ix_webhook_deliveries_due", "webhook_id", "due_at", **where("finished_at IS NULL")),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Key]
    webhook_id: Mapped[int] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    message_id: Mapped[str]  # the header `webhook-id`, which all attempts share
    event: Mapped[str]
    body: Mapped[str]
    attempt: Mapped[int] = mapped_column(server_default="1")
    status: Mapped[str] = mapped_column(server_default=DeliveryStatus.PENDING)
    due_at: Mapped[datetime] = mapped_column(default=Now())
    lease_until: Mapped[datetime | None]
    response_status: Mapped[int | None]
    error: Mapped[str | None]
    retry_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None] = mapped_column(info=EXPIRES)  # so a pending one stays
