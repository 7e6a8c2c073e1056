from sqlalchemy.orm import Mapped, mapped_column

from app.db.tables import Base, With


class AuditPart(Base):
    """The sketches of a run of pairs, kept while an audit lasts so that it can resume."""

    __tablename__ = "audit_parts"
    deleted_with = With.DATASET

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    last_pair_id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int]
    pair_count: Mapped[int]
    sketches: Mapped[bytes]


class AuditCoverage(Base):
    """Which of a dataset's pairs its latest audit saw."""

    __tablename__ = "audit_coverage"
    deleted_with = With.DATASET

    dataset_id: Mapped[int] = mapped_column(primary_key=True)
    last_pair_id: Mapped[int]
    # The `short_digest` of each pair that had been edited, in 8 bytes. Others never change.
    edited_digests: Mapped[bytes]


def short_digest(pair_key: bytes) -> int:
    return int.from_bytes(pair_key[-8:])
