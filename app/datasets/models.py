from datetime import datetime
from enum import StrEnum

from sqlalchemy import Dialect, ForeignKey, Index, Text, TypeDecorator, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.db.dialect import where
from app.db.tables import NEVER_REUSE_IDS, Base, Key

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
    __table_args__ = (UniqueConstraint("owner_id", "slug"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    owner_id: Mapped[int] = mapped_column(ForeignKey("owners.id"))
    slug: Mapped[str]


class Dataset(Base):
    __tablename__ = "datasets"
    __table_args__ = (UniqueConstraint("project_id", "folded_name"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    folded_name: Mapped[str]
    is_default: Mapped[bool]
    archived_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship(lazy="raise")

    @property
    def project_slug(self) -> str:
        return self.project.slug


class Tag(Base):
    __tablename__ = "tags"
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
    __table_args__ = (
        Index("ix_pairs_not_imported", "dataset_id", "origin", "id", **where("import_id IS NULL")),
    )

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[int] = mapped_column(primary_key=True)
    # The dataset's id, then the texts' digest. As two columns they would let PostgreSQL read a
    # whole dataset to find a few digests, whenever its statistics take the dataset for small.
    key: Mapped[bytes] = mapped_column(unique=True)
    origin: Mapped[str]
    import_id: Mapped[int | None]
    tag_ids: Mapped[TagIds] = mapped_column(JoinedIds)
    revision: Mapped[int] = mapped_column(server_default="1")
    edited: Mapped[bool] = mapped_column(server_default=false())  # a text was changed
    saved: Mapped[bool] = mapped_column(server_default=false())  # reused, and not by an import
    tagged_by_import: Mapped[int | None]  # the last to add a tag, so that it counts the pair once
    anchor: Mapped[str]
    positive: Mapped[str]
    negative: Mapped[str | None]


class PairId(Base):
    """Gives out the ids of pairs, a chunk at a time."""

    __tablename__ = "pair_ids"

    id: Mapped[Key]


class TaggedPair(Base):
    """`Pair.tag_ids` the other way round, to find a tag's pairs in order."""

    __tablename__ = "tagged_pairs"
    __table_args__ = ({"sqlite_with_rowid": False},)

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    tag_id: Mapped[int] = mapped_column(primary_key=True)
    pair_id: Mapped[int] = mapped_column(primary_key=True)


class EventPair(Base):
    """A pair that a retrieval event's latest promotion gives."""

    __tablename__ = "event_pairs"
    __table_args__ = (Index(None, "dataset_id", "pair_id"), {"sqlite_with_rowid": False})

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[str] = mapped_column(primary_key=True)
    pair_id: Mapped[int] = mapped_column(primary_key=True)
    may_retract: Mapped[bool]  # the event created the pair, or took over from the one that did


class Facet(StrEnum):
    ORIGIN = "origin"
    IMPORT = "import"
    TAG = "tag"


class PairCount(Base):
    """How many of a dataset's pairs have one origin, import or tag, and between which ids."""

    __tablename__ = "pair_counts"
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
    __table_args__ = (Index(None, "dataset_id", "change"), {"sqlite_with_rowid": False})

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    change: Mapped[int]  # the latest, counted from 1 in each dataset
