"""What deleting spans and erasing a reviewer do to queues. The caller holds `lock_feedback`."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.accounts.person import Person
from app.annotations.on_spans import AnnotationsOnSpans
from app.db import dialect
from app.queues.models import AnnotationQueue, Assignment, Bookmark, QueueItem, Turn
from app.queues.service import ITEMS_PER_STEP, update_completion
from app.traces.ids import starts_with_any, trace_key


class FeedbackWithQueues(AnnotationsOnSpans):
    """The foreign key alone would take a deleted trace's items, but complete no queue."""

    def delete_trace(self, session: Session, owner_id: int, trace_id: str) -> bool:
        remove_spans(session, [trace_key(owner_id, trace_id)])
        return super().delete_trace(session, owner_id, trace_id)


def queued_among(session: Session, span_keys: Sequence[bytes]) -> set[bytes]:
    these = dialect.among(session, QueueItem.span_key, span_keys)
    return set(session.scalars(select(QueueItem.span_key).where(these)))


def remove_spans(session: Session, prefixes: Sequence[bytes]) -> None:
    """By the keys of traces or spans. A queue that loses its last open item is complete."""
    items = delete(QueueItem).where(starts_with_any(QueueItem.span_key, prefixes))
    for queue_id in sorted(set(session.connection().scalars(items.returning(QueueItem.queue_id)))):
        update_completion(session, session.get_one(AnnotationQueue, queue_id))


def erase_some_turns(session: Session, person: Person) -> bool:
    """The items that they did are open to others again. True once nothing of theirs is left."""
    execute = session.connection().execute
    for queue in session.scalars(select(AnnotationQueue).filter_by(owner_id=person.owner_id)).all():
        if person.has_id(queue.updated_by_id):
            queue.updated_by_id = None
        theirs = {"queue_id": queue.id, "reviewer": person.hash}
        execute(delete(Bookmark).filter_by(**theirs))
        some = select(Assignment.item_id, Assignment.turn).filter_by(**theirs).limit(ITEMS_PER_STEP)
        if turns := execute(some).all():
            had = dialect.among(session, Assignment.item_id, [item_id for item_id, _ in turns])
            execute(delete(Assignment).filter_by(**theirs).where(had))
            _reopen(session, queue, [item_id for item_id, turn in turns if turn == Turn.DONE])
            return False
    return True


def _reopen(session: Session, queue: AnnotationQueue, item_ids: Sequence[int]) -> None:
    execute = session.connection().execute
    items = update(QueueItem).where(dialect.among(session, QueueItem.id, item_ids))
    execute(items.values(done_count=QueueItem.done_count - 1))
    execute(items.where(QueueItem.done_count < queue.reviewers_per_item).values(completed_at=None))
    execute(delete(Bookmark).filter_by(queue_id=queue.id))
    update_completion(session, queue)
