"""The one place that changes annotations. The order of its calls never changes the outcome."""

from collections.abc import Sequence, Set

from sqlalchemy import ColumnElement, delete, func, select, tuple_, update
from sqlalchemy.orm import Session

from app.annotations import slots, tallies
from app.annotations.checking import Write
from app.annotations.models import Annotation, Clearing, DeletedTrace
from app.db import dialect
from app.jobs.models import Job
from app.traces import ids
from app.traces import service as spans

_STAMP = ("occurred_at", "job_id", "position")
_STORED_STAMP = (Annotation.occurred_at, Annotation.job_id, Annotation.position)
_COLUMNS: dict[str, type] = {
    "owner_id": int,
    "awaited_span": bytes,
    **dict.fromkeys(Write._fields, str),
    **dict.fromkeys(_STAMP, int),
    **dict.fromkeys(("slot", "reviewer", "value"), bytes),
}


def apply(session: Session, owner_id: int, writes: Sequence[Write]) -> Set[bytes]:
    """Store each write that is the latest of its slot. Gives the slots whose span is unknown."""
    if not writes:
        return set()
    spans.lock_feedback(session, owner_id)
    latest = {write.slot: write for write in sorted(_not_void(session, owner_id, writes))}
    span_keys = {slot: slots.span_of(slot) for slot in latest}
    arrived = spans.known_keys(session, set(span_keys.values()))
    _drop_cleared(session, latest)
    replaced = _drop_outdated(session, latest)
    awaited = {slot: key for slot, key in span_keys.items() if key not in arrived}
    removed = _delete(session, dialect.among(session, Annotation.id, replaced)) if replaced else []
    rows = [(owner_id, w.value and awaited.get(slot), *w) for slot, w in latest.items()]
    dialect.bulk_insert(session, Annotation, _COLUMNS, rows)
    added = ((w.key, w.value, w.occurred_at, slot in awaited) for slot, w in latest.items())
    tallies.update(session, owner_id, added, removed)
    return awaited.keys()


def clear(session: Session, owner_id: int, removal: Write) -> None:
    """Remove every reviewer's earlier value for the subject of this write."""
    spans.lock_feedback(session, owner_id)
    if not _not_void(session, owner_id, [removal]):
        return
    subject, stamp = slots.subject_of(removal.slot), removal.stamp
    values = dict(zip(_STAMP, stamp, strict=True))
    insert = dialect.upsert(session, Clearing).values(subject=subject, **values)
    is_later = tuple_(Clearing.occurred_at, Clearing.job_id, Clearing.position) < stamp
    session.execute(
        insert.on_conflict_do_update(index_elements=["subject"], set_=values, where=is_later)
    )
    earlier = ids.starts_with(Annotation.slot, subject) & (tuple_(*_STORED_STAMP) < stamp)
    tallies.update(session, owner_id, [], _delete(session, earlier))


def end_waiting(session: Session, owner_id: int, span_keys: Sequence[bytes]) -> None:
    """For the transaction that stores these spans."""
    waiting = dialect.among(session, Annotation.awaited_span, span_keys)
    end = update(Annotation).where(waiting).values(awaited_span=None)
    ended = session.connection().execute(end.returning(*tallies.COUNTED)).all()
    tallies.update(session, owner_id, ended, ((*row[:3], True) for row in ended))


def erase_trace(session: Session, owner_id: int, trace_key: bytes) -> int:
    """Remove its annotations, and void those still queued. Gives how many there were."""
    spans.lock_feedback(session, owner_id)
    last = {"last_job_id": session.scalar(select(func.max(Job.id))) or 0}
    insert = dialect.upsert(session, DeletedTrace).values(key=trace_key, owner_id=owner_id, **last)
    session.execute(insert.on_conflict_do_update(index_elements=["key"], set_=last))
    session.execute(delete(Clearing).where(ids.starts_with(Clearing.subject, trace_key)))
    removed = _delete(session, ids.starts_with(Annotation.slot, trace_key))
    tallies.update(session, owner_id, [], removed)
    return len(removed)


def _not_void(session: Session, owner_id: int, writes: Sequence[Write]) -> list[Write]:
    """Without those that were accepted before their trace was deleted."""
    first_job_id = min(write.job_id for write in writes)
    since = select(DeletedTrace.key, DeletedTrace.last_job_id).where(
        DeletedTrace.owner_id == owner_id, DeletedTrace.last_job_id >= first_job_id
    )
    deleted = dict(session.connection().execute(since).all())
    return [w for w in writes if w.job_id > deleted.get(w.slot[: ids.TRACE_KEY_BYTES], 0)]


def _drop_cleared(session: Session, latest: dict[bytes, Write]) -> None:
    """Drop the writes that a removal for all reviewers came after."""
    subjects = {slot: slots.subject_of(slot) for slot in latest}
    of_subjects = dialect.among(session, Clearing.subject, list(set(subjects.values())))
    clearings = session.connection().execute(select(Clearing).where(of_subjects))
    cleared = {row.subject: row[1:] for row in clearings}
    for slot, subject in subjects.items():
        if subject in cleared and latest[slot].stamp < cleared[subject]:
            del latest[slot]


def _drop_outdated(session: Session, latest: dict[bytes, Write]) -> list[int]:
    """Drop the writes that are no later than what is stored. Gives the rows the rest replace."""
    in_slots = dialect.among(session, Annotation.slot, list(latest))
    stored = select(Annotation.id, Annotation.slot, *_STORED_STAMP).where(in_slots)
    replaced = []
    for row in session.connection().execute(stored).all():
        if latest[row.slot].stamp > row[2:]:
            replaced.append(row.id)
        else:
            del latest[row.slot]
    return replaced


def _delete(session: Session, which: ColumnElement[bool]) -> Sequence[tallies.Counted]:
    statement = delete(Annotation).where(which).returning(*tallies.COUNTED)
    return session.connection().execute(statement).all()
