from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db.tables import Base, With


class Ticket(Base):
    """A secret that stands in for an API key for a while: a session's, or a sign-in link's."""

    __tablename__ = "console_tickets"
    deleted_with = With.NOTHING

    digest: Mapped[bytes] = mapped_column(primary_key=True)
    key_id: Mapped[int] = mapped_column(ForeignKey("api_keys.id"))
    is_link: Mapped[bool]
    expires_at: Mapped[datetime]
