"""What evaluators, such as an LLM judge, said of a span."""

from collections.abc import Collection, Sequence

import orjson
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.db import dialect
from app.traces import ids, service
from app.traces.models import Evaluation
from app.traces.schemas import EvaluationIn
from app.traces.values import Rule, ValueType

_VALUE_TYPES: dict[str, ValueType] = {
    "boolean": "boolean",
    "number": "range",
    "categorical": "single_select",
    "string": "text",
}


def record(
    session: Session, owner_id: int, trace_id: str, span_id: str, sent: EvaluationIn
) -> tuple[Evaluation, bool]:
    """The stored output, and whether it is new."""
    value = _rule(sent.name, sent.output_type, sent.options).check(sent.value)
    key = ids.span_key(owner_id, trace_id, span_id)
    service.lock_feedback(session, owner_id)
    if not service.exists(session, key):
        raise service.SpanNotFound.at(trace_id, span_id)
    content = {
        "name": sent.name,
        "output_type": sent.output_type,
        "options": orjson.dumps(sent.options).decode(),
        "value": orjson.dumps(value).decode(),
        "explanation": sent.explanation,
    }
    evaluation_id = ids.digest(key.hex() + orjson.dumps(content).decode(), 16).hex()
    if known := session.get(Evaluation, evaluation_id):
        return known, False
    evaluation = Evaluation(id=evaluation_id, owner_id=owner_id, span_key=key, **content)
    session.add(evaluation)
    session.flush()
    return evaluation, True


def rule_of(evaluation: Evaluation) -> Rule:
    return _rule(evaluation.name, evaluation.output_type, orjson.loads(evaluation.options))


def by_id(session: Session, evaluation_ids: Collection[str]) -> dict[str, Evaluation]:
    """Of any owner: compare their `span_key` before use."""
    if not evaluation_ids:
        return {}
    found = select(Evaluation).where(dialect.among(session, Evaluation.id, list(evaluation_ids)))
    return {evaluation.id: evaluation for evaluation in session.scalars(found)}


def of_spans(session: Session, span_keys: Sequence[bytes]) -> Sequence[Evaluation]:
    found = select(Evaluation).where(dialect.among(session, Evaluation.span_key, span_keys))
    return session.scalars(found.order_by(Evaluation.created_at, Evaluation.name)).all()


def count_by_name(session: Session, owner_id: int) -> dict[str, int]:
    counts = select(Evaluation.name, func.count()).where(Evaluation.owner_id == owner_id)
    return dict(session.execute(counts.group_by(Evaluation.name)).all())


def _rule(name: str, output_type: str, options: Sequence[str] | None) -> Rule:
    return Rule(f'the evaluator "{name}"', _VALUE_TYPES[output_type], options or ())
