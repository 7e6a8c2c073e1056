from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db.tables import NEVER_REUSE_IDS, Base, Key, With


class Passage(Base):
    __tablename__ = "passages"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "dataset_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    dataset_id: Mapped[int]
    key: Mapped[bytes] = mapped_column(unique=True)  # the dataset's id, then the text's digest
    packed_metadata: Mapped[str | None]
    text: Mapped[str]


class PassageSupplier(Base):
    """An import or a source that holds a passage. The passage goes with the last of these."""

    __tablename__ = "passage_suppliers"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "passage_id"), {"sqlite_with_rowid": False})

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    supplier: Mapped[int] = mapped_column(primary_key=True)  # an import's id, or a source's negated
    passage_id: Mapped[int] = mapped_column(primary_key=True)
