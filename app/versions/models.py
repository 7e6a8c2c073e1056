from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.dialect import Now
from app.db.tables import NEVER_REUSE_IDS, Base, Json, Key, With, file_column

FILE_PREFIX = "versions"


class Version(Base):
    """Its pairs are in one stored file, which `snapshot` describes."""

    __tablename__ = "versions"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "dataset_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    name: Mapped[str | None]
    selection: Mapped[Json]
    eval_fraction: Mapped[float]
    split_by: Mapped[str] = mapped_column(server_default="anchor")
    pair_count: Mapped[int]
    profiles: Mapped[Json]
    sha256: Mapped[str]
    size: Mapped[int]  # of the pairs' lines
    corpus_count: Mapped[int] = mapped_column(server_default="0")
    corpus_size: Mapped[int] = mapped_column(server_default="0")  # of the passages' lines
    file_key: Mapped[str] = file_column(FILE_PREFIX)
    # A version that 0.1.0 froze has none of the next three, and its pairs have no metadata.
    file_sha256: Mapped[str | None]
    eval_seen_in_train: Mapped[int | None]
    unaudited: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(default=Now())

    @property
    def has_metadata(self) -> bool:
        return self.file_sha256 is not None
