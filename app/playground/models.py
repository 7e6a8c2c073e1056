from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.datasets.changelog import Watermark
from app.db.tables import Base, With, file_column

FILE_PREFIX = "search"
# Raise this when words are split differently, or tantivy changes its files. Indexes are then
# built again.
FORMAT = 1


class SearchIndex(Base):
    """What a dataset's stored index holds. The first search makes the row."""

    __tablename__ = "search_indexes"
    deleted_with = With.DATASET

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), primary_key=True)
    job_id: Mapped[int | None]  # the latest
    format: Mapped[int | None]  # None while there are no files
    last_pair_id: Mapped[int] = mapped_column(server_default="0")
    last_change: Mapped[int] = mapped_column(server_default="0")

    @property
    def is_usable(self) -> bool:
        return self.format == FORMAT

    @property
    def watermark(self) -> Watermark:
        return Watermark(self.last_pair_id, self.last_change) if self.is_usable else Watermark()


class IndexFile(Base):
    __tablename__ = "search_index_files"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)  # its path in the index's folder
    file_key: Mapped[str] = file_column(FILE_PREFIX)
