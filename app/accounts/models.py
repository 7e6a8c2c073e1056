from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now
from app.db.tables import NEVER_REUSE_IDS, Base, Key, With


class Owner(Base):
    __tablename__ = "owners"
    deleted_with = With.NOTHING
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    slug: Mapped[str] = mapped_column(unique=True)


class ApiKey(Base):
    __tablename__ = "api_keys"
    deleted_with = With.PERSON
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    owner_id: Mapped[int] = mapped_column(ForeignKey("owners.id"))
    digest: Mapped[bytes] = mapped_column(unique=True)
    hint: Mapped[str]  # the key's first characters, to recognise it by
    scope: Mapped[str]
    name: Mapped[str | None]  # who it annotates and reviews as
    created_at: Mapped[datetime] = mapped_column(default=Now())
    revoked_at: Mapped[datetime | None]
