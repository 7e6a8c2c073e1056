"""Finding annotations: the filters, the paged list, and the scan that exports read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import orjson
from sqlalchemy import (
    ColumnElement,
    Float,
    Row,
    Select,
    SQLColumnExpression,
    case,
    cast,
    func,
    or_,
    select,
    tuple_,
)
from sqlalchemy.orm import Session

from app.annotations import counts
from app.annotations.models import HAS_VALUE, Annotation, DailyCount, reviewer_hash
from app.annotations.schemas import AnnotationFilter, AnnotationOut, AnnotationQuery
from app.db.engine import Database
from app.http.pagination import CountedPage, rows_that_fit
from app.traces import ids
from app.traces.instants import to_micros
from app.traces.values import plain_number

Conditions = list[ColumnElement[bool]]
AnyRow = Row[*tuple[Any, ...]]
Rows = Sequence[AnyRow]

ROWS_PER_READ = 200

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}  # the console shows Yes or No
_ORDER = (Annotation.occurred_at, Annotation.id)


def list_annotations(
    session: Session, owner_id: int, query: AnnotationQuery
) -> CountedPage[AnnotationOut]:
    """Newest first, by `occurred_at`."""
    filters = conditions(owner_id, query)
    page = select(Annotation).where(*filters).order_by(*(column.desc() for column in _ORDER))
    if query.cursor:
        page = page.where(tuple_(*_ORDER) < tuple(map(int, query.cursor.split("-"))))
    total = session.scalar(_count(owner_id, query)) or 0
    rows = session.scalars(page.limit(query.limit + 1)).all() if total else []
    shown = rows[: rows_that_fit([len(row.value or "") for row in rows[: query.limit]])]
    cursor = f"{shown[-1].occurred_at}-{shown[-1].id}" if len(rows) > len(shown) else None
    return CountedPage[AnnotationOut].model_validate(
        {"data": shown, "next_cursor": cursor, "total_count": total}
    )


def scan(db: Database, wanted: Conditions) -> Iterator[Rows]:
    """Oldest first, in short reads, so that a slow download holds no connection."""
    page, last = select(Annotation).where(*wanted).order_by(*_ORDER).limit(ROWS_PER_READ), (-1, 0)
    while True:
        with db.read() as session:
            found = session.connection().execute(page.where(tuple_(*_ORDER) > last)).all()
        if not found:
            return
        yield found
        last = found[-1].occurred_at, found[-1].id


def conditions(owner_id: int, wanted: AnnotationFilter) -> Conditions:
    found = [HAS_VALUE, _of_owner(owner_id, wanted)]
    found += value_conditions(wanted.value, wanted.min, wanted.max)
    for name in ("key", "source", "span_id"):
        if given := getattr(wanted, name):
            found.append(getattr(Annotation, name) == given)
    if wanted.identity_id:
        found.append(Annotation.reviewer == reviewer_hash(wanted.identity_id))
    if wanted.pending is not None:
        awaited = Annotation.awaited_span
        found.append(awaited.is_not(None) if wanted.pending else awaited.is_(None))
    if wanted.since:
        found.append(Annotation.occurred_at >= to_micros(wanted.since))
    if wanted.until:
        found.append(Annotation.occurred_at < to_micros(wanted.until))
    return found


def value_conditions(
    value: str | None,
    least: float | None,
    most: float | None,
    stored: SQLColumnExpression[Any] = Annotation.value,
) -> Conditions:
    """`value` is as a query string spells it: `4` finds the number, the text and the option."""
    number = case((func.substr(stored, 1, 1).in_([*"-0123456789"]), cast(stored, Float)))
    found: Conditions = []
    if value is not None:
        found.append(stored.in_(_stored_forms(value)) | _has_option(stored, value))
    if least is not None:
        found.append(least <= number)
    if most is not None:
        found.append(most >= number)
    return found


def _stored_forms(value: str) -> list[str]:
    forms: list[str | float] = [value]
    if value.lower() in _BOOLEANS:
        forms.append(_BOOLEANS[value.lower()])
    with suppress(orjson.JSONDecodeError):
        if type(literal := orjson.loads(value)) in (int, float):
            forms.append(plain_number(literal) if isinstance(literal, float) else literal)
    return [orjson.dumps(form).decode() for form in forms]


def _has_option(stored: SQLColumnExpression[Any], option: str) -> ColumnElement[bool]:
    """A quote inside a JSON string is escaped, so only a whole entry has these around it."""
    entries = [f"{a}{orjson.dumps(option).decode()}{z}" for a in "[," for z in ",]"]
    found = (func.replace(stored, entry, "") != stored for entry in entries)
    return (func.substr(stored, 1, 1) == "[") & or_(*found)


def _of_owner(owner_id: int, wanted: AnnotationFilter) -> ColumnElement[bool]:
    """A trace's key includes its owner. Naming the owner too would pick a far wider index."""
    if not wanted.trace_id:
        return Annotation.owner_id == owner_id
    if not wanted.span_id:
        return ids.starts_with(Annotation.slot, ids.trace_key(owner_id, wanted.trace_id))
    return ids.starts_with(Annotation.slot, ids.span_key(owner_id, wanted.trace_id, wanted.span_id))


def _count(owner_id: int, query: AnnotationQuery) -> Select[int]:
    """From the daily counts, unless there is a filter that they do not know."""
    if query.model_dump(exclude_none=True, exclude={"key", "pending", "cursor", "limit"}):
        return select(func.count()).where(*conditions(owner_id, query))
    every, pending = DailyCount.count, DailyCount.pending
    total = select(func.sum({None: every, True: pending, False: every - pending}[query.pending]))
    total = total.where(DailyCount.owner_id == owner_id, DailyCount.value == counts.TOTAL)
    return total.where(DailyCount.key == query.key) if query.key else total
