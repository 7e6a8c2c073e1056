"""How far a queue has come, and where its reviewers disagree.

Answers are the annotations themselves, read as they are now, so a changed value ends a dispute.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import orjson
from sqlalchemy import ColumnElement, exists, func, or_, select
from sqlalchemy.orm import Session

from app.annotations import definitions
from app.annotations.models import (
    HAS_VALUE,
    SPAN_KEY_BYTES,
    Annotation,
    reviewer_hash,
    slot_of,
)
from app.db import dialect
from app.queues.models import IS_OPEN, AnnotationQueue, Assignment, QueueItem, Turn
from app.queues.schemas import KeyAgreement, QueueProgress, ReviewerProgress
from app.traces import ids

_ITEMS_PER_READ = 200
_MOST_REVIEWERS = 200
_FREE_TEXT = (
    "text",
    "correction",
)  # two people hardly ever type the same, so these dispute nothing
_SPAN_KEY = func.substr(Annotation.slot, 1, SPAN_KEY_BYTES)
_IS_ANSWER = HAS_VALUE & (Annotation.source != "app")


@dataclass
class Comparison:
    """Of the values given by the reviewers who have done an item."""

    compared: Counter[str] = field(default_factory=Counter)  # items, by key
    agreed: Counter[str] = field(default_factory=Counter)
    disputed: dict[int, list[str]] = field(default_factory=dict)  # keys, by item id


def summarise(session: Session, queue: AnnotationQueue) -> QueueProgress:
    items, done = count_items(session, queue)
    total = Comparison()
    twice_done = select(QueueItem).filter_by(queue_id=queue.id).where(QueueItem.done_count > 1)
    twice_done, last = twice_done.order_by(QueueItem.id).limit(_ITEMS_PER_READ), 0
    while found := session.scalars(twice_done.where(QueueItem.id > last)).all():
        part, last = compare(session, queue, found), found[-1].id
        total.compared += part.compared
        total.agreed += part.agreed
        total.disputed |= part.disputed
    keys = [
        KeyAgreement(
            key=key,
            compared=(compared := total.compared[key]),
            agreed=total.agreed[key],
            agreement=round(total.agreed[key] / compared, 4) if compared else None,
        )
        for key in questions(session, queue)
    ]
    return QueueProgress(
        items=items,
        done=done,
        disputed=len(total.disputed),
        reviewers=_reviewers(session, queue),
        keys=keys,
    )


def count_items(session: Session, queue: AnnotationQueue) -> tuple[int, int]:
    """All of them, and those that are done."""
    count = select(func.count()).where(QueueItem.queue_id == queue.id)
    items, still_open = (session.scalars(one).one() for one in (count, count.where(IS_OPEN)))
    return items, items - still_open


def questions(session: Session, queue: AnnotationQueue) -> dict[str, str]:
    """The type of each key that the queue asks for, in its order."""
    defined = {one.key: one.type for one in definitions.list_definitions(session, queue.owner_id)}
    return {key: defined[key] for key in orjson.loads(queue.keys) or defined if key in defined}


def on_its_spans(queue: AnnotationQueue) -> ColumnElement[bool]:
    """A condition on annotations."""
    return exists().where(QueueItem.span_key == _SPAN_KEY, QueueItem.queue_id == queue.id)


def done_by(session: Session, items: Sequence[QueueItem]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {item.id: [] for item in items}
    turns = select(Assignment.item_id, Assignment.identity_id).filter_by(turn=Turn.DONE)
    turns = turns.where(dialect.among(session, Assignment.item_id, list(found)))
    for item_id, identity_id in sorted(session.connection().execute(turns)):
        found[item_id].append(identity_id)
    return found


def answered_keys(
    session: Session, queue: AnnotationQueue, span_keys: Sequence[bytes]
) -> dict[bytes, list[str]]:
    """For each span, the queue's keys that any reviewer has given a value."""
    keys = select(_SPAN_KEY, Annotation.key).distinct()
    answered = set()
    for start in range(0, len(span_keys), _ITEMS_PER_READ):
        some = span_keys[start : start + _ITEMS_PER_READ]
        of_spans = or_(*(ids.starts_with(Annotation.slot, key) for key in some))
        answered |= set(map(tuple, session.connection().execute(keys.where(of_spans, _IS_ANSWER))))
    asked = questions(session, queue)
    return {span: [key for key in asked if (span, key) in answered] for span in span_keys}


def compare(session: Session, queue: AnnotationQueue, items: Sequence[QueueItem]) -> Comparison:
    types, reviewers = questions(session, queue), done_by(session, items)
    asked = {
        slot_of(item.span_key, key, None, reviewer_hash(identity_id)): (item.id, key)
        for item in items
        for identity_id in reviewers[item.id]
        for key in types
    }
    stored = select(Annotation.slot, Annotation.value).where(_IS_ANSWER)
    stored = stored.where(dialect.among(session, Annotation.slot, list(asked)))
    answers = defaultdict(list)
    for slot, value in session.connection().execute(stored):
        answers[asked[slot]].append(_comparable(str(value)))
    found = Comparison()
    for (item_id, key), values in answers.items():
        if len(values) > 1:
            found.compared[key] += 1
            if len(set(values)) == 1:
                found.agreed[key] += 1
            elif types[key] not in _FREE_TEXT:
                found.disputed.setdefault(item_id, []).append(key)
    return found


def _comparable(stored: str) -> Hashable:
    """The order in which options were picked does not matter."""
    return frozenset(orjson.loads(stored)) if stored.startswith("[") else stored


def _reviewers(session: Session, queue: AnnotationQueue) -> list[ReviewerProgress]:
    done, skipped = (
        func.count().filter(Assignment.turn == turn).label(turn.value)
        for turn in (Turn.DONE, Turn.SKIPPED)
    )
    by_reviewer = (
        select(Assignment.identity_id, done, skipped)
        .where(Assignment.queue_id == queue.id, Assignment.turn != Turn.HELD)
        .group_by(Assignment.identity_id)
        .order_by(done.desc(), Assignment.identity_id)
    )
    rows = session.connection().execute(by_reviewer.limit(_MOST_REVIEWERS))
    return [ReviewerProgress.model_validate(row) for row in rows]
