"""Lists in pages. A cursor is the last key seen, so a page costs the same wherever it is."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Generic, TypeVar

from pydantic import Field
from sqlalchemy import Select
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.errors import pattern
from app.core.schemas import Input, Output
from app.core.settings import MIB
from app.db.dialect import bytes_in
from app.http.capacity import require_room

PAGE_BYTES = 2 * MIB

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
    sized_by: Sequence[QueryableAttribute[Any]] = (),
) -> tuple[Sequence[T], str | None]:
    """One page in order of `key`, and the next cursor.

    `sized_by` are the columns that can be large. The page ends early once they fill it.
    """
    if query.cursor is not None:
        last = int(query.cursor)
        statement = statement.where(key < last if newest_first else key > last)
    statement = statement.order_by(key.desc() if newest_first else key).limit(query.limit + 1)
    if not sized_by:
        rows = session.scalars(statement).all()
        more = len(rows) > query.limit
        return rows[: query.limit], str(getattr(rows[-2], key.key)) if more else None
    sizes = statement.with_only_columns(
        key, bytes_in(session, *sized_by), maintain_column_froms=True
    )
    found = session.execute(sizes).all()
    keys = [row[0] for row in found[: rows_that_fit([row[1] for row in found[: query.limit]])]]
    rows = session.scalars(statement.where(key.in_(keys))).all() if keys else []
    return rows, str(keys[-1]) if len(keys) < len(found) else None


def rows_that_fit(sizes: Sequence[int]) -> int:
    """How many of these rows make a page: at least one. Only for a GET, which may start again."""
    totals = list(accumulate(sizes))
    count = max(sum(total <= PAGE_BYTES for total in totals), 1) if totals else 0
    require_room(totals[count - 1] if count else 0)
    return count
