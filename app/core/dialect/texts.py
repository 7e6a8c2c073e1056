"""Measuring and searching text columns."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import ColumnElement, LargeBinary, func, or_
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.dialect.connections import is_sqlite


def bytes_in(session: Session, *texts: QueryableAttribute[Any]) -> ColumnElement[int]:
    """The size of these columns together. PostgreSQL tells it without reading them."""
    sizes = (
        func.length(one.cast(LargeBinary)) if is_sqlite(session) else func.octet_length(one)
        for one in texts
    )
    return reduce(add, (func.coalesce(size, 0) for size in sizes))


def contains(
    session: Session, field: QueryableAttribute[Any], choices: Sequence[str]
) -> ColumnElement[bool]:
    """The text has a run of characters, each one of its `choices`: the cases of a letter.

    Neither database's own idea of letter case is used, except for ASCII.
    """
    if is_sqlite(session):
        # GLOB is several times as quick if it has a plain character to skip ahead to.
        rest = "".join(map(_glob_class, choices[1:]))
        return or_(*(field.bool_op("GLOB")(f"*{_glob_class(c)}{rest}*") for c in choices[0]))
    exact = "".join(f"[{cases}]" if cases[1:] else re.escape(cases) for cases in choices)
    # A regular expression is slow, so it sees only the texts that have the longest plain part.
    plain = max("".join(map(_lowered, choices)).split("\0"), key=len)
    if len(plain) < 2:
        return field.regexp_match(exact)
    return (func.strpos(func.lower(field.collate("C")), plain) > 0) & field.regexp_match(exact)


def _glob_class(cases: str) -> str:
    return f"[{cases}]" if cases[1:] or cases in "*?[" else cases


def _lowered(cases: str) -> str:
    """The one character that lowering ASCII makes of all these, or else NUL."""
    if cases.isascii():
        return cases[0].lower()
    return "\0" if cases[1:] else cases
