from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now
from app.db.tables import NEVER_REUSE_IDS, Base, Json, Key, file_column

FILE_PREFIX = "versions"


class Version(Base):
    """Its pairs are in one stored file, which `snapshot` describes."""

    __tablename__ = "versions"
    __table_args__ = (Index(None, "dataset_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    name: Mapped[str | None]
    selection: Mapped[Json]
    eval_fraction: Mapped[float]
    pair_count: Mapped[int]
    profiles: Mapped[Json]
    sha256: Mapped[str]
    size: Mapped[int]  # of the pairs' lines, and so where the marks begin
    file_key: Mapped[str] = file_column(FILE_PREFIX)
    created_at: Mapped[datetime] = mapped_column(default=Now())
