"""Reading annotations: the list, and reference pairs."""

from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, Select, func, select, tuple_
from sqlalchemy.orm import Session

from app.annotations import definitions, slots, tallies
from app.annotations.models import HAS_VALUE, Annotation, Tally
from app.annotations.views import AnnotationOut, AnnotationQuery
from app.db import dialect
from app.db.engine import Database
from app.http.pagination import CountedPage
from app.traces.instants import to_micros
from app.traces.models import Span

PAIRS_PER_READ = 100

_ORDER = (Annotation.occurred_at, Annotation.id)


def list_annotations(
    session: Session, owner_id: int, query: AnnotationQuery
) -> CountedPage[AnnotationOut]:
    """Newest first, by `occurred_at`."""
    filters = _filters(owner_id, query)
    page = select(Annotation).where(*filters).order_by(*(column.desc() for column in _ORDER))
    if query.cursor:
        page = page.where(tuple_(*_ORDER) < tuple(map(int, query.cursor.split("-"))))
    total = session.scalar(_count(owner_id, query)) or 0
    rows = session.scalars(page.limit(query.limit + 1)).all() if total else []
    shown = rows[: query.limit]
    cursor = f"{shown[-1].occurred_at}-{shown[-1].id}" if len(rows) > query.limit else None
    return CountedPage[AnnotationOut].model_validate(
        {"data": shown, "next_cursor": cursor, "total_count": total}
    )


def reference_pairs(db: Database, owner_id: int) -> Iterator[bytes]:
    """JSON Lines, read in short spells so that a slow download holds no connection."""
    with db.read() as session:
        defined = definitions.list_definitions(session, owner_id)
    for key in (definition.key for definition in defined if definition.type == "correction"):
        for corrections in _in_spells(db, owner_id, key):
            yield from _pair_lines(db, corrections)


def _in_spells(db: Database, owner_id: int, key: str) -> Iterator[Sequence[Annotation]]:
    spell = select(Annotation).where(*_filters(owner_id, AnnotationQuery(key=key)))
    spell, last = spell.order_by(*_ORDER).limit(PAIRS_PER_READ), (-1, 0)
    while True:
        with db.read() as session:
            found = session.scalars(spell.where(tuple_(*_ORDER) > last)).all()
        if not found:
            return
        yield found
        last = found[-1].occurred_at, found[-1].id


def _pair_lines(db: Database, corrections: Sequence[Annotation]) -> Iterator[bytes]:
    """One by one, since each repeats its span. A span that has not arrived gives none."""
    span_keys = [slots.span_of(correction.slot) for correction in corrections]
    wanted = select(Span.key, Span.input, Span.output)
    with db.read() as session:
        found = session.execute(wanted.where(dialect.among(session, Span.key, span_keys)))
        spans = {span.key: span for span in found}
    for correction, key in zip(corrections, span_keys, strict=True):
        if span := spans.get(key):
            fields = f'"input":{span.input},"original":{span.output},"corrected":{correction.value}'
            yield f"{{{fields}}}\n".encode()


def _filters(owner_id: int, query: AnnotationQuery) -> list[ColumnElement[bool]]:
    filters = [Annotation.owner_id == owner_id, HAS_VALUE]
    if query.key:
        filters.append(Annotation.key == query.key)
    if query.identity_id:
        filters.append(Annotation.reviewer == slots.reviewer_hash(query.identity_id))
    if query.pending is not None:
        awaited = Annotation.awaited_span
        filters.append(awaited.is_not(None) if query.pending else awaited.is_(None))
    if query.since:
        filters.append(Annotation.occurred_at >= to_micros(query.since))
    return filters


def _count(owner_id: int, query: AnnotationQuery) -> Select[int]:
    if query.identity_id or query.since:  # the tallies know neither
        return select(func.count()).where(*_filters(owner_id, query))
    counted = {None: Tally.count, True: Tally.pending, False: Tally.count - Tally.pending}
    total = select(func.sum(counted[query.pending]))
    total = total.where(Tally.owner_id == owner_id, Tally.value == tallies.TOTAL)
    return total.where(Tally.key == query.key) if query.key else total
