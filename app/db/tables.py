"""The base class and column types of every table."""

import importlib
from collections import defaultdict
from datetime import UTC, datetime
from enum import Flag, auto
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    Integer,
    MetaData,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, MappedColumn, mapped_column

Json = dict[str, Any]

# SQLite gives ids only to a column whose type is exactly INTEGER, and reuses them unless the table
# has `sqlite_autoincrement`.
Key = Annotated[int, mapped_column(BigInteger().with_variant(Integer, "sqlite"), primary_key=True)]
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class UtcTime(TypeDecorator[datetime]):
    """An instant. SQLite keeps no time zone, so every value goes in and comes out as UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class With(Flag):
    """What takes a table's rows along. Every model says so, in `deleted_with`."""

    NOTHING = 0  # it holds neither an end user's id or words, nor anything of a dataset
    DATASET = auto()  # found by `of_dataset`; the declaration is all that it takes
    PROJECT = auto()  # found by `project_id`; likewise
    OWN_STEP = auto()  # with its dataset or project, by a step of `tasks.deletion`
    SPAN = auto()  # by `tasks.deletion.delete_with_feedback`
    PERSON = auto()  # deleted, or rid of their id and words, by `tasks.erasure`


class Base(DeclarativeBase):
    deleted_with: ClassVar[With]

    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: BigInteger,
        str: Text,
        datetime: UtcTime,
        # Not JSONB, which refuses \u0000 in a string and reorders keys.
        Json: JSON(none_as_null=True),
    }

    @classmethod
    def of_dataset(cls, dataset_id: int) -> ColumnElement[bool]:
        return cls.__table__.c.dataset_id == dataset_id


def load_models() -> None:
    for path in Path(__file__).parents[1].glob("*/models.py"):
        importlib.import_module(f"app.{path.parent.name}.models")


def file_column(*prefixes: str) -> MappedColumn[Any]:
    """A column that names stored files. Clean-up removes those that no such column names."""
    return mapped_column(info={"prefixes": prefixes})


@cache
def file_columns() -> dict[str, list[Column[Any]]]:
    """For each prefix in the storage, the columns that name its files."""
    load_models()
    found = defaultdict(list)
    for table in Base.metadata.tables.values():
        for column in table.columns:
            for prefix in column.info.get("prefixes", ()):
                found[prefix].append(column)
    return dict(found)


# The `info` of a time column whose row clean-up removes after FEEDLINE_KEEP_DAYS.
EXPIRES = {"expires": True}


def expiry_columns() -> list[Column[Any]]:
    load_models()
    tables = Base.metadata.tables.values()
    return [column for table in tables for column in table.columns if "expires" in column.info]
