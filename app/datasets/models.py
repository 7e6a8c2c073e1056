from datetime import datetime
from enum import StrEnum

from sqlalchemy import (
    ColumnElement,
    Dialect,
    ForeignKey,
    Index,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    select,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.db.dialect import where
from app.db.tables import NEVER_REUSE_IDS, Base, Key, With

TagIds = tuple[int, ...]  # always sorted, so that equal sets are equal tuples


class Origin(StrEnum):
    IMPORT = "import"
    MANUAL = "manual"
    PLAYGROUND = "playground"
    SEARCH_FEEDBACK = "search_feedback"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


class Project(Base):
    __tablename__ = "projects"
    deleted_with = With.OWN_STEP
    __table_args__ = (UniqueConstraint("owner_id", "slug"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    owner_id: Mapped[int] = mapped_column(ForeignKey("owners.id"))
    slug: Mapped[str]


class Dataset(Base):
    __tablename__ = "datasets"
    deleted_with = With.OWN_STEP
    __table_args__ = (UniqueConstraint("project_id", "folded_name"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    folded_name: Mapped[str]
    is_default: Mapped[bool]
    archived_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]  # it is hidden, and a job is deleting its rows

    project: Mapped[Project] = relationship(lazy="raise")

    @property
    def project_slug(self) -> str:
        return self.project.slug


class Tag(Base):
    __tablename__ = "tags"
    deleted_with = With.PROJECT
    __table_args__ = (UniqueConstraint("project_id", "folded_name"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    folded_name: Mapped[str]


def join_ids(ids: TagIds) -> str:
    return ",".join(map(str, ids))


class JoinedIds(TypeDecorator[TagIds]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: TagIds | None, dialect: Dialect) -> str:
        return join_ids(value or ())

    def process_result_value(self, value: str | None, dialect: Dialect) -> TagIds:
        return tuple(map(int, value.split(","))) if value else ()


class Pair(Base):
    """Every index and foreign key here is paid for by each imported row, so there are few."""

    __tablename__ = "pairs"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = (
        Index("ix_pairs_not_imported", "dataset_id", "origin", "id", **where("import_id IS NULL")),
    )

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)
    # The dataset's id, then the texts' digest. As two columns they would let PostgreSQL read a
    # whole dataset to find a few digests, whenever its statistics take the dataset for small.
    key: Mapped[bytes] = mapped_column(unique=True)
    origin: Mapped[str]
    import_id: Mapped[int | None]  # the import that created it; others may supply it too
    tag_ids: Mapped[TagIds] = mapped_column(JoinedIds)
    revision: Mapped[int] = mapped_column(server_default="1")
    edited: Mapped[bool] = mapped_column(server_default=false())  # a text was changed
    saved: Mapped[bool] = mapped_column(server_default=false())  # a person supplies it
    saved_at: Mapped[float | None]  # when they last did, in seconds since 1970, if that is known
    tagged_by_import: Mapped[int | None]  # the last to add a tag, so that it counts the pair once
    packed_metadata: Mapped[str | None]  # see `metadata.Packed`
    metadata_edited: Mapped[bool] = mapped_column(server_default=false())  # by a person
    anchor: Mapped[str]
    positive: Mapped[str]
    negative: Mapped[str | None]


class PairId(Base):
    """Gives out the ids of pairs, a chunk at a time."""

    __tablename__ = "pair_ids"
    deleted_with = With.NOTHING

    id: Mapped[Key]


class TaggedPair(Base):
    """`Pair.tag_ids` the other way round, to find a tag's pairs in order."""

    __tablename__ = "tagged_pairs"
    deleted_with = With.DATASET
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    tag_id: Mapped[int] = mapped_column(primary_key=True)
    pair_id: Mapped[int] = mapped_column(primary_key=True)


class ImportBitmap(Base):
    """The pairs that an import supplies within one block of ids. See `suppliers`."""

    __tablename__ = "import_bitmaps"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "import_id", "block"),)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    import_id: Mapped[int] = mapped_column(primary_key=True)
    supplied_at: Mapped[float]  # seconds since 1970
    bits: Mapped[bytes]  # little-endian, with a bit for each id


class UntrackedImport(Base):
    """An import whose pairs a later one may hold too, from before suppliers were kept."""

    __tablename__ = "untracked_imports"
    deleted_with = With.DATASET

    import_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    dataset_id: Mapped[int]


class Source(Base):
    """A named file that the dataset is kept in step with."""

    __tablename__ = "sources"
    deleted_with = With.DATASET
    __table_args__ = (UniqueConstraint("dataset_id", "holds", "folded_name"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    dataset_id: Mapped[int]
    holds: Mapped[str]  # what its rows are, in the plural
    name: Mapped[str]
    folded_name: Mapped[str]
    count: Mapped[int]  # how many it supplies
    rejected: Mapped[int]  # rows of the last file that was applied whole, `not_relevant` aside
    last_import_id: Mapped[int]  # the last sync that began to write
    synced_at: Mapped[float]  # seconds since 1970


class SourceRow(Base):
    """A row of a source's last file, and its pair. A sync writes only those that differ.

    It outlives a person's edit or delete of the pair, which is how that stands at the next sync.
    """

    __tablename__ = "source_rows"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "pair_id"), {"sqlite_with_rowid": False})

    source_id: Mapped[int] = mapped_column(primary_key=True)
    pair_id: Mapped[int] = mapped_column(primary_key=True)
    # The digest of the row's texts, then a hash of its tags and metadata.
    key: Mapped[bytes] = mapped_column(primary_key=True)
    tag_ids: Mapped[TagIds] = mapped_column(JoinedIds)
    pair_deleted: Mapped[bool]

    @classmethod
    def of_dataset(cls, dataset_id: int) -> ColumnElement[bool]:
        return cls.source_id.in_(select(Source.id).filter_by(dataset_id=dataset_id))


class EventPair(Base):
    """A pair that a retrieval event's latest promotion supplies, or one that a person deleted."""

    __tablename__ = "promoted_pairs"
    deleted_with = With.DATASET | With.PERSON
    __table_args__ = (Index(None, "pair_id"), {"sqlite_with_rowid": False})

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[str] = mapped_column(primary_key=True)
    pair_id: Mapped[int] = mapped_column(primary_key=True)
    event_key: Mapped[int] = mapped_column(primary_key=True)  # an id may be used again
    digest: Mapped[bytes]  # of the texts as the review gave them
    positive_digest: Mapped[bytes]
    supplied_at: Mapped[float]  # seconds since 1970
    pair_deleted: Mapped[bool] = mapped_column(server_default=false())
    event_deleted: Mapped[bool] = mapped_column(server_default=false())


class Finding(Base):
    """A fault that an audit found in a pair's present texts. See `findings`."""

    __tablename__ = "findings"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "dataset_id", "related_id"), {"sqlite_with_rowid": False})

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    pair_id: Mapped[int] = mapped_column(primary_key=True)
    tag: Mapped[str] = mapped_column(primary_key=True)
    tag_id: Mapped[int | None]  # None if the pair had no room for it
    related_id: Mapped[int | None]  # the pair that it was compared with
    kept: Mapped[bool] = mapped_column(server_default=false())  # by a person, which settles it


class Facet(StrEnum):
    ORIGIN = "origin"
    IMPORT = "import"
    TAG = "tag"


class PairCount(Base):
    """How many of a dataset's pairs have one origin, import or tag, and between which ids."""

    __tablename__ = "pair_counts"
    deleted_with = With.DATASET
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    facet: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]
    first_id: Mapped[int]
    last_id: Mapped[int]


class ChangedBlock(Base):
    """A block of ids in which a pair was edited or deleted. See `changelog`."""

    __tablename__ = "changed_blocks"
    deleted_with = With.DATASET
    __table_args__ = (Index(None, "dataset_id", "change"), {"sqlite_with_rowid": False})

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    change: Mapped[int]  # the latest, counted from 1 in each dataset
