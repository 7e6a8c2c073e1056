"""Lists in pages. A cursor is the last key seen, so a page costs the same wherever it is."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from pydantic import Field
from sqlalchemy import Select
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.errors import pattern
from app.core.schemas import Input, Output

T = TypeVar("T")


def cursor_field(regex: str) -> Any:
    shape = pattern(regex, "Send the next_cursor of the page before, unchanged")
    return Field(None, pattern=shape, description="The `next_cursor` of the page before.")


class PageQuery(Input):
    cursor: str | None = cursor_field(r"^[0-9]{1,18}$")
    limit: int = Field(25, ge=1, le=100)


class Page(Output, Generic[T]):
    data: list[T]
    next_cursor: str | None = None


class CountedPage(Page[T], Generic[T]):
    total_count: int


def fetch_page(
    session: Session,
    statement: Select[T],
    key: QueryableAttribute[Any],
    query: PageQuery,
    *,
    newest_first: bool = False,
    key_name: str | None = None,
) -> tuple[Sequence[T], str | None]:
    """One page in order of `key`, and the next cursor.

    Give `key_name` if the rows have the key under another name, as when `key` is a joined table's.
    """
    if query.cursor is not None:
        last = int(query.cursor)
        statement = statement.where(key < last if newest_first else key > last)
    statement = statement.order_by(key.desc() if newest_first else key).limit(query.limit + 1)
    rows = session.scalars(statement).all()
    if len(rows) <= query.limit:
        return rows, None
    return rows[:-1], str(getattr(rows[-2], key_name or key.key))
