"""Clean-up's duties toward spans and search indexes."""

from collections.abc import Iterator
from datetime import timedelta

from sqlalchemy import select, tuple_

from app.accounts.models import Owner
from app.annotations import deleting as annotations
from app.annotations import writing
from app.core.runtime import Runtime
from app.db import dialect
from app.playground import deleting as indexes
from app.queues import deleting as queues
from app.traces.ids import PREFIXES_AT_ONCE
from app.traces.instants import to_micros
from app.traces.models import Span
from app.traces.service import lock_feedback
from tasks.deletion import delete_with_feedback
from tasks.registry import cleans_up

cleans_up(indexes.remove_stale_copies)


@cleans_up
def forget_old_spans(runtime: Runtime) -> int:
    """Past FEEDLINE_KEEP_SPAN_DAYS, unless someone annotated or queued them."""
    removed = 0
    for owner_id, before in _limits(runtime):
        position = tuple_(Span.created_at, Span.id)
        old = select(Span.created_at, Span.id, Span.key).order_by(Span.created_at, Span.id)
        later = old = old.where(Span.owner_id == owner_id, Span.created_at < before)
        while True:
            with runtime.db.write() as session:
                lock_feedback(session, owner_id)
                if not (found := session.execute(later.limit(PREFIXES_AT_ONCE)).all()):
                    break
                keys = [span.key for span in found]
                kept = annotations.annotated_among(session, keys) | queues.queued_among(
                    session, keys
                )
                delete_with_feedback(session, owner_id, [key for key in keys if key not in kept])
            removed += len(keys) - len(kept)
            later = old.where(position > tuple(found[-1][:2]))
    return removed


@cleans_up
def forget_old_pending_annotations(runtime: Runtime) -> int:
    """Their span would be past FEEDLINE_KEEP_SPAN_DAYS by now, had it ever come."""
    removed = 0
    for owner_id, before in _limits(runtime):
        while True:
            with runtime.db.write() as session:
                lock_feedback(session, owner_id)
                old = annotations.pending_before(owner_id, before)
                if not (slots := session.scalars(old.limit(1000)).all()):
                    break
                writing.erase_slots(session, owner_id, slots)
            removed += len(slots)
    return removed


def _limits(runtime: Runtime) -> Iterator[tuple[int, int]]:
    """Each owner's id, and the time from which spans are kept. None if they are kept for good."""
    if (days := runtime.settings.keep_span_days) is not None:
        with runtime.db.read() as session:
            before = to_micros(dialect.now(session) - timedelta(days=days))
            owner_ids = session.scalars(select(Owner.id)).all()
        yield from ((owner_id, before) for owner_id in owner_ids)
