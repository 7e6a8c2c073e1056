from sqlalchemy import Double, false
from sqlalchemy.orm import Mapped, mapped_column

from app.db.tables import Base, With


class Install(Base):
    """One row, with a random name that sets this database's files apart from any other's."""

    __tablename__ = "install"
    deleted_with = With.NOTHING

    name: Mapped[str] = mapped_column(primary_key=True)
    has_marked_storage: Mapped[bool] = mapped_column(server_default=false())


class Total(Base):
    """One Prometheus sample, summed over every process that the install has ever run."""

    __tablename__ = "metric_totals"
    deleted_with = With.NOTHING
    __table_args__ = ({"sqlite_with_rowid": False},)

    name: Mapped[str] = mapped_column(primary_key=True)
    labels: Mapped[str] = mapped_column(primary_key=True)  # JSON
    value: Mapped[float] = mapped_column(Double)
