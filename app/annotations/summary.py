"""Counts by value and day, and how often each evaluator was corrected."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any

import orjson
from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from app.annotations import definitions
from app.annotations.models import Annotation, Definition, Tally
from app.annotations.tallies import TOTAL
from app.annotations.views import EvaluatorSummary, KeySummary, Summary, SummaryQuery
from app.traces import evaluations
from app.traces.instants import EPOCH

_FIRST_DAY = EPOCH.date()


def summarise(session: Session, owner_id: int, query: SummaryQuery) -> Summary:
    counted = select(Tally.key, Tally.day, Tally.value, Tally.count, Tally.pending)
    counted = counted.where(Tally.owner_id == owner_id, Tally.count > 0)
    if query.since:
        counted = counted.where(Tally.day >= (query.since - _FIRST_DAY).days)
    if query.key:
        defined: Sequence[Definition] = [definitions.get(session, owner_id, query.key)]
        counted = counted.where(Tally.key == query.key)
    else:
        defined = definitions.list_definitions(session, owner_id)
    rows = session.connection().execute(counted.order_by(Tally.key)).all()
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
    counts = select(Annotation.evaluator, func.count(distinct(Annotation.parent_id)))
    counts = counts.where(Annotation.owner_id == owner_id, Annotation.evaluator.is_not(None))
    corrected = Counter(dict(session.execute(counts.group_by("evaluator")).all()))
    return [
        EvaluatorSummary(
            name=name,
            evaluations=total,
            corrected=corrected[name],
            correction_rate=round(corrected[name] / total, 4),
        )
        for name, total in sorted(evaluations.count_by_name(session, owner_id).items())
    ]
