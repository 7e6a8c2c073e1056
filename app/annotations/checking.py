"""From items to writes that are safe to apply. The door and the workers share this check."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson
from sqlalchemy.orm import Session

from app.annotations import slots
from app.annotations.definitions import DefinitionNotFound, hold_rules
from app.annotations.schemas import Item
from app.core.errors import NotFound
from app.traces import evaluations, ids
from app.traces.instants import to_micros
from app.traces.models import Evaluation


class ParentNotFound(NotFound):
    """The span has no evaluation with this id."""

    code = "parent_annotation_not_found"


class Write(NamedTuple):
    """A row of `annotations`. Of two for one slot, the one with the greater `stamp` wins."""

    occurred_at: int
    job_id: int
    position: int
    slot: bytes
    reviewer: bytes | None
    key: str | None
    parent_id: str | None
    evaluator: str | None
    trace_id: str
    span_id: str
    identity_id: str | None
    value: bytes | None  # JSON, or None to remove
    explanation: str | None

    @property
    def stamp(self) -> tuple[int, int, int]:
        """These are its first fields, so writes sort by it."""
        return self.occurred_at, self.job_id, self.position


class Checker:
    """Looks up once all that these items refer to."""

    def __init__(self, session: Session, owner_id: int, items: Sequence[Item]) -> None:
        self._owner_id = owner_id
        self._rules = hold_rules(session, owner_id, {item.key for item in items if item.key})
        parent_ids = {item.parent_annotation_id for item in items if item.parent_annotation_id}
        self._parents = evaluations.by_id(session, parent_ids)

    def value_of(self, item: Item) -> bytes | None:
        """The JSON to store, or None for a removal. Raises what is wrong with the item."""
        if item.parent_annotation_id:
            rule = evaluations.rule_of(self._parent(item, item.parent_annotation_id))
        elif item.key in self._rules:
            rule = self._rules[item.key]
        else:
            raise DefinitionNotFound.of(str(item.key))
        return None if item.remove else orjson.dumps(rule.check(item.value))

    def write_of(self, item: Item, accepted_at: int, job_id: int, position: int) -> Write:
        key, parent_id, value = item.key, item.parent_annotation_id, self.value_of(item)
        span_key = ids.span_key(self._owner_id, item.trace_id, item.span_id)
        reviewer = slots.reviewer_hash(item.identity_id)
        return Write(
            min(to_micros(item.occurred_at), accepted_at) if item.occurred_at else accepted_at,
            job_id,
            position,
            slots.slot(span_key, key, parent_id, reviewer),
            reviewer,
            key,
            parent_id,
            self._parents[parent_id].name if parent_id and value else None,
            item.trace_id,
            item.span_id,
            item.identity_id,
            value,
            item.explanation,
        )

    def _parent(self, item: Item, parent_id: str) -> Evaluation:
        parent = self._parents.get(parent_id)
        span_key = ids.span_key(self._owner_id, item.trace_id, item.span_id)
        if parent is None or parent.span_key != span_key:
            raise ParentNotFound(
                f'The parent annotation "{parent_id}" was not found on this span. '
                "Give the id of one of the span's evaluations."
            )
        return parent
