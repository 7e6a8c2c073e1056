"""Handing items to reviewers. No item goes to more people than it needs, or twice to one.

A hold is a lease: once it runs out, the item may go to someone else, whose turn it then is.
The caller has locked the queue.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.annotations.models import reviewer_hash
from app.core.errors import Conflict, InvalidRequest
from app.db import dialect
from app.queues.models import IS_OPEN, AnnotationQueue, Assignment, Bookmark, QueueItem, Turn
from app.queues.service import update_completion

HOLD = timedelta(minutes=10)


class ReviewerRequired(InvalidRequest):
    """The key has no name, and the request gives no `identity_id`."""

    code = "reviewer_required"


class ItemTaken(Conflict):
    """As many other reviewers as the item needs have done it, or hold it."""

    code = "queue_item_taken"


class QueueReviewer(NamedTuple):
    identity_id: str
    hash: bytes | None

    @classmethod
    def of(cls, caller: Caller, identity_id: str | None) -> "QueueReviewer":
        if (name := caller.acting_as(identity_id)) is None:
            raise ReviewerRequired(
                "A queue must know who is reviewing. Use a key with a name, or give identity_id."
            )
        return cls(name, reviewer_hash(name))


def hold_next(
    session: Session, queue: AnnotationQueue, reviewer: QueueReviewer
) -> tuple[QueueItem, datetime] | None:
    """The item, and when the hold ends. One that the reviewer holds already is held anew."""
    with_room = select(QueueItem).where(_has_room(queue, reviewer))
    holds = delete(Assignment).filter_by(queue_id=queue.id, reviewer=reviewer.hash, turn=Turn.HELD)
    held_id = session.connection().scalar(holds.returning(Assignment.item_id))
    item = session.scalar(with_room.where(QueueItem.id == held_id)) if held_id else None
    if item is None:
        left = with_room.where(*_left_for(session, queue, reviewer))
        item = session.scalar(left.order_by(QueueItem.id).limit(1))
    if item is None:
        return None
    until = dialect.now(session) + HOLD
    _record(session, item, reviewer, Turn.HELD, until)
    return item, until


def finish(
    session: Session, queue: AnnotationQueue, item: QueueItem, reviewer: QueueReviewer
) -> None:
    """It needs no hold, only room. Doing it again changes nothing."""
    if _has_done(session, item, reviewer):
        return
    if not session.scalar(select(_has_room(queue, reviewer)).where(QueueItem.id == item.id)):
        raise ItemTaken(
            "Other reviewers have done this item, or hold it. Your annotations are kept. "
            "Go on to the next."
        )
    _record(session, item, reviewer, Turn.DONE)
    item.done_count += 1
    if item.done_count >= queue.reviewers_per_item:
        item.completed_at = dialect.now(session)
        update_completion(session, queue)


def skip(session: Session, item: QueueItem, reviewer: QueueReviewer) -> None:
    """Leave it to others. One that the reviewer has done stays done."""
    if not _has_done(session, item, reviewer):
        _record(session, item, reviewer, Turn.SKIPPED)


def _has_room(queue: AnnotationQueue, reviewer: QueueReviewer) -> ColumnElement[bool]:
    held_by_others = select(func.count()).where(
        Assignment.item_id == QueueItem.id,
        Assignment.reviewer != reviewer.hash,
        Assignment.held_until > dialect.Now(),
    )
    return QueueItem.done_count + held_by_others.scalar_subquery() < queue.reviewers_per_item


def _left_for(
    session: Session, queue: AnnotationQueue, reviewer: QueueReviewer
) -> list[ColumnElement[bool]]:
    """The open items that the reviewer has not had. It moves their bookmark to the first."""
    whose = {"queue_id": queue.id, "reviewer": reviewer.hash}
    start = session.connection().scalar(select(Bookmark.item_id).filter_by(**whose)) or 0
    had = exists().where(Assignment.item_id == QueueItem.id, Assignment.reviewer == reviewer.hash)
    left = [QueueItem.queue_id == queue.id, IS_OPEN, ~had]
    first = select(QueueItem.id).where(*left, QueueItem.id >= start).order_by(QueueItem.id).limit(1)
    last = select(func.max(QueueItem.id)).filter_by(queue_id=queue.id)
    start = session.connection().scalar(first) or session.connection().scalar(last) or 0
    insert = dialect.upsert(session, Bookmark).values(item_id=start, **whose)
    session.execute(insert.on_conflict_do_update(index_elements=[*whose], set_={"item_id": start}))
    return [*left, QueueItem.id >= start]


def _has_done(session: Session, item: QueueItem, reviewer: QueueReviewer) -> bool:
    turn = select(Assignment.turn).filter_by(item_id=item.id, reviewer=reviewer.hash)
    return session.connection().scalar(turn) == Turn.DONE


def _record(
    session: Session,
    item: QueueItem,
    reviewer: QueueReviewer,
    turn: Turn,
    held_until: datetime | None = None,
) -> None:
    whose = {"item_id": item.id, "reviewer": reviewer.hash}
    state = {"turn": turn.value, "held_until": held_until}
    insert = dialect.upsert(session, Assignment).values(
        queue_id=item.queue_id, identity_id=reviewer.identity_id, **whose, **state
    )
    session.execute(insert.on_conflict_do_update(index_elements=[*whose], set_=state))
