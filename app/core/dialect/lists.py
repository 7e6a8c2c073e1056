"""Long lists of values in a query."""

from collections.abc import Sequence
from typing import Any, cast

import orjson
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    FromClause,
    Integer,
    Select,
    any_,
    bindparam,
    column,
    func,
    literal,
    select,
)
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.dialect.connections import is_sqlite


def among(
    session: Session,
    field: ColumnElement[Any] | QueryableAttribute[Any],
    values: Sequence[int] | Sequence[str] | Sequence[bytes],
) -> ColumnElement[bool]:
    """`field IN values` with one parameter, so for any number of values. Bytes share a length."""
    if values and isinstance(values[0], bytes):
        listed = select(_cut_up(session, cast(Sequence[bytes], values)))
        return field.in_(listed) if is_sqlite(session) else field == any_(_array(listed))
    if is_sqlite(session):
        return field.in_(select(_json_each(values).c.value))
    if values and isinstance(values[0], int):
        return field == any_(_integer_array(values))
    return field == any_(bindparam(None, list(values), ARRAY(field.type)))


def integers(session: Session, values: Sequence[int]) -> ColumnElement[int]:
    """A column to select from, which holds these values."""
    if is_sqlite(session):
        return _json_each(values).c.value
    return func.unnest(_integer_array(values)).column_valued()


def _cut_up(session: Session, values: Sequence[bytes]) -> ColumnElement[bytes]:
    """Sent as one value, since the drivers take far longer over a list."""
    joined, width = b"".join(values), len(values[0])
    starts = integers(session, list(range(1, len(joined), width)))
    return func.substr(literal(joined), starts.cast(Integer), width)


def _integer_array(values: Sequence[Any]) -> ColumnElement[Any]:
    return literal(f"{{{orjson.dumps(values).decode()[1:-1]}}}").cast(ARRAY(BigInteger))


def _array(listed: Select[Any]) -> ColumnElement[Any]:
    return func.array(listed.scalar_subquery())


def _json_each(values: Sequence[Any]) -> FromClause:
    return func.json_each(orjson.dumps(values).decode()).table_valued(column("value"))
