from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.core.storage import StoredFile
from app.db.dialect import Now
from app.db.tables import EXPIRES, NEVER_REUSE_IDS, Base, Json, Key, With, file_column


class Upload(Base):
    """A file to look at first. An import of it gets a copy, so either can outlive the other."""

    __tablename__ = "uploads"
    deleted_with = With.PROJECT
    __table_args__ = (Index(None, "project_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    filename: Mapped[str | None]
    file_key: Mapped[str] = file_column("uploads")
    size: Mapped[int]
    sha256: Mapped[str]
    options: Mapped[Json]  # of the last preview
    created_at: Mapped[datetime] = mapped_column(default=Now(), info=EXPIRES)

    @property
    def file(self) -> StoredFile:
        return StoredFile(self.file_key, self.size, self.sha256)
