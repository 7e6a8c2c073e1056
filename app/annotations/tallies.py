"""Keeping the counts that the list and the summary show."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import orjson
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.annotations.models import Annotation, Definition, Tally
from app.db.dialect import among, upsert
from app.traces.instants import DAY
from app.traces.values import plain_number

TOTAL = ""
CORRECTIONS = ""

# An annotation as it is counted: its key, its value as JSON, `occurred_at`, and whether it waits.
Counted = tuple[str | None, str | bytes | None, int, object]
COUNTED = (Annotation.key, Annotation.value, Annotation.occurred_at, Annotation.awaited_span)


def update(
    session: Session, owner_id: int, added: Iterable[Counted], removed: Iterable[Counted]
) -> None:
    """Call it while holding `lock_feedback`."""
    changes = _alike(added)
    changes.subtract(_alike(removed))
    if not any(changes.values()):
        return
    types = _types(session, owner_id, {key for key, *_ in changes})
    counts: Counter[tuple[str, str, int]] = Counter()
    pending: Counter[tuple[str, str, int]] = Counter()
    for (key, value, day, waits), change in changes.items():
        for shown in _shown_as(types.get(key), value):
            counts[shown, key, day] += change
            pending[shown, key, day] += change * waits
    rows = [
        {
            "value": value,
            "key": key,
            "day": day,
            "count": count,
            "pending": pending[value, key, day],
        }
        for (value, key, day), count in counts.items()
    ]
    insert = upsert(session, Tally).values(owner_id=owner_id)
    sums = {name: getattr(Tally, name) + insert.excluded[name] for name in ("count", "pending")}
    adding = insert.on_conflict_do_update(
        index_elements=["owner_id", "value", "key", "day"], set_=sums
    )
    session.connection().execute(adding, rows)


def _types(session: Session, owner_id: int, keys: set[str]) -> dict[str, str]:
    of_owner = select(Definition.key, Definition.type).filter_by(owner_id=owner_id)
    these = of_owner.where(among(session, Definition.key, list(keys)))
    return dict(session.connection().execute(these).all())


def _alike(annotations: Iterable[Counted]) -> Counter[tuple[str, str | bytes, int, bool]]:
    return Counter(
        (key or CORRECTIONS, value, occurred_at // DAY, bool(waits))
        for key, value, occurred_at, waits in annotations
        if value is not None
    )


def _shown_as(kind: str | None, stored: str | bytes) -> Iterator[str]:
    """The values that one annotation counts toward. Rounding keeps fine scores to few rows."""
    yield TOTAL
    if kind in (None, "text", "correction"):
        return
    value = orjson.loads(stored)
    if kind == "range":
        rounded = round(float(f"{value:.4g}"), 2)  # the very largest floats round to infinity
        value = plain_number(rounded) if math.isfinite(rounded) else value
    for one in value if kind == "multi_select" else [value]:
        yield orjson.dumps(one).decode()
