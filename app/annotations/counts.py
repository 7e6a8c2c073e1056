"""Counts of annotations by key, value and day: keeping them, and the summary that shows them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any

import orjson
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from app.annotations import definitions
from app.annotations.models import HAS_VALUE, PRECEDENCE, Annotation, DailyCount, Definition
from app.annotations.schemas import EvaluatorSummary, KeySummary, Summary, SummaryQuery
from app.traces import evaluations
from app.traces.instants import DAY, EPOCH
from app.traces.models import Evaluation
from app.traces.values import plain_number

TOTAL = ""
CORRECTIONS = ""
_FIRST_DAY = EPOCH.date()

# An annotation as it is counted: its key, its value as JSON, `occurred_at`, and whether it waits.
Counted = tuple[str | None, str | bytes | None, int, object]
COUNTED = (Annotation.key, Annotation.value, Annotation.occurred_at, Annotation.awaited_span)

# As text, which both databases read alike: it is slow to build anew for each small job.
_ADD = text(
    """
    INSERT INTO annotation_tallies AS tally (owner_id, value, key, day, count, pending)
    VALUES (:owner_id, :value, :key, :day, :count, :pending)
    ON CONFLICT (owner_id, value, key, day) DO UPDATE
    SET count = tally.count + excluded.count, pending = tally.pending + excluded.pending
    """
)


def update(
    session: Session, owner_id: int, added: Iterable[Counted], removed: Iterable[Counted]
) -> None:
    """Count these changes. The caller holds `lock_feedback`."""
    changes = _grouped(added)
    changes.subtract(_grouped(removed))
    if not any(changes.values()):
        return
    types = definitions.types_of(session, owner_id, {key for key, *_ in changes})
    counts: Counter[tuple[str, str, int]] = Counter()
    pending: Counter[tuple[str, str, int]] = Counter()
    for (key, value, day, waits), change in changes.items():
        for shown in _counted_values(types.get(key), value):
            counts[shown, key, day] += change
            pending[shown, key, day] += change * waits
    rows = [
        {
            "owner_id": owner_id,
            "value": value,
            "key": key,
            "day": day,
            "count": count,
            "pending": pending[value, key, day],
        }
        for (value, key, day), count in counts.items()
    ]
    session.connection().execute(_ADD, rows)


def _grouped(annotations: Iterable[Counted]) -> Counter[tuple[str, str | bytes, int, bool]]:
    return Counter(
        (key or CORRECTIONS, value, occurred_at // DAY, bool(waits))
        for key, value, occurred_at, waits in annotations
        if value is not None
    )


def _counted_values(kind: str | None, stored: str | bytes) -> Iterator[str]:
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


def summarise(session: Session, owner_id: int, query: SummaryQuery) -> Summary:
    counted = select(
        DailyCount.key, DailyCount.day, DailyCount.value, DailyCount.count, DailyCount.pending
    )
    counted = counted.where(DailyCount.owner_id == owner_id, DailyCount.count > 0)
    if query.since:
        counted = counted.where(DailyCount.day >= (query.since - _FIRST_DAY).days)
    if query.key:
        defined: Sequence[Definition] = [definitions.get(session, owner_id, query.key)]
        counted = counted.where(DailyCount.key == query.key)
    else:
        defined = definitions.list_definitions(session, owner_id)
    rows = session.connection().execute(counted.order_by(DailyCount.key)).all()
    by_key = {key: list(of_key) for key, of_key in groupby(rows, lambda row: row[0])}
    return Summary(
        keys=[_of_key(definition, by_key.get(definition.key, [])) for definition in defined],
        evaluators=_evaluators(session, owner_id),
    )


def _of_key(definition: Definition, rows: Sequence[Any]) -> KeySummary:
    overall: Counter[str] = Counter()
    days: defaultdict[int, dict[str, int]] = defaultdict(dict)
    waiting = 0
    for _, day, value, count, pending in rows:
        overall[value] += count
        days[day][value] = count
        waiting += pending if value == TOTAL else 0
    by_day = [{"day": _FIRST_DAY + timedelta(day), **_counts(days[day])} for day in sorted(days)]
    named = {"key": definition.key, "title": definition.title, "type": definition.type}
    return KeySummary.model_validate(
        named | _counts(overall) | {"pending": waiting, "days": by_day}
    )


def _counts(counts: Mapping[str, int]) -> dict[str, Any]:
    values = sorted((orjson.loads(value), n) for value, n in counts.items() if value != TOTAL)
    return {
        "count": counts.get(TOTAL, 0),
        "values": [{"value": value, "count": count} for value, count in values],
    }


def _evaluators(session: Session, owner_id: int) -> list[EvaluatorSummary]:
    """An evaluation counts as corrected if its effective value is not its own."""
    place = func.row_number().over(partition_by=Annotation.parent_id, order_by=PRECEDENCE)
    corrections = (
        select(Annotation.parent_id, Annotation.value, place.label("place"))
        .where(Annotation.owner_id == owner_id, Annotation.evaluator.is_not(None), HAS_VALUE)
        .subquery()
    )
    overruled = (
        select(Evaluation.name, func.count())
        .join(corrections, corrections.c.parent_id == Evaluation.id)
        .where(corrections.c.place == 1, corrections.c.value != Evaluation.value)
    )
    corrected = Counter(dict(session.execute(overruled.group_by(Evaluation.name)).all()))
    return [
        EvaluatorSummary(
            name=name,
            evaluations=total,
            corrected=corrected[name],
            correction_rate=round(corrected[name] / total, 4),
        )
        for name, total in sorted(evaluations.count_by_name(session, owner_id).items())
    ]
