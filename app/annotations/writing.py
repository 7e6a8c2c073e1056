"""The one place that changes annotations. The order of its calls never changes the outcome.

The outcome is that of applying every write in the order of their stamps, where an app's write does
nothing while a reviewer's value stands. To reach it in any order, a slot in which the two meet
keeps a second, hidden row for the write that does not show.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, func, select, tuple_, update
from sqlalchemy.orm import Session

from app.annotations import counts, definitions
from app.annotations.models import (
    SLOT_BYTES,
    SPAN_KEY_BYTES,
    STAMP,
    SUBJECT_BYTES,
    Annotation,
    Clearing,
    DeletedTrace,
)
from app.db import dialect
from app.jobs.models import Job
from app.traces import ids
from app.traces import service as spans
from app.traces.models import Span

_HIDDEN = b"h"  # follows the slot in a hidden row


class Write(NamedTuple):
    """A value or a removal, as a row of `annotations`."""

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
    source: str

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Write":
        """From the columns of `_AS_WRITE`."""
        *head, value, explanation, source = row
        return cls._make((*head, value and value.encode(), explanation, source))

    @property
    def stamp(self) -> tuple[int, int, int]:
        return self[:3]


class Written(NamedTuple):
    pending: Set[bytes]  # the slots whose span has not arrived
    voided: Set[Write]  # accepted before their trace was deleted


_STAMP_NAMES = Write._fields[:3]
_STAMP_OF = itemgetter(0, 1, 2)
_WRITE_COLUMNS: dict[str, type] = {
    **dict.fromkeys(Write._fields, str),
    **dict.fromkeys(_STAMP_NAMES, int),
    **dict.fromkeys(("slot", "reviewer", "value"), bytes),
}
# A stored row, hidden or not, as the write that made it.
_AS_WRITE = {name: getattr(Annotation, name) for name in Write._fields} | {
    "slot": func.substr(Annotation.slot, 1, SLOT_BYTES, type_=Annotation.slot.type),
    "value": func.coalesce(Annotation.value, Annotation.hidden_value),
}
_DELETED = select(DeletedTrace.key, DeletedTrace.last_job_id).where(
    DeletedTrace.owner_id == bindparam("owner_id"), DeletedTrace.last_job_id >= bindparam("job_id")
)
_ANY_DELETED = _DELETED.limit(1)


def apply(
    session: Session, owner_id: int, writes: Sequence[Write], clearings: Sequence[Write] = ()
) -> Written:
    """`clearings` are removals of every reviewer's earlier value for their subject."""
    if not writes and not clearings:
        return Written(set(), set())
    spans.lock_feedback(session, owner_id)
    if voided := _voided(session, owner_id, [*writes, *clearings]):
        writes, clearings = ([w for w in some if w not in voided] for some in (writes, clearings))
    for removal in clearings:
        writes = [*writes, *_clear(session, owner_id, removal)]
    return Written(_store(session, owner_id, writes), voided)


def end_waiting(session: Session, owner_id: int, span_keys: Sequence[bytes]) -> None:
    """Attach pending annotations, in the transaction that stores these spans."""
    waiting = dialect.among(session, Annotation.awaited_span, span_keys)
    span_row = select(Span.id).where(Span.key == Annotation.awaited_span).scalar_subquery()
    end = update(Annotation).where(waiting).values(awaited_span=None, span_row=span_row)
    ended = session.connection().execute(end.returning(*counts.COUNTED)).all()
    counts.update(session, owner_id, ended, ((*row[:3], True) for row in ended))


def erase_trace(session: Session, owner_id: int, trace_key: bytes) -> int:
    """Delete its annotations, and void those still queued. Returns how many were stored."""
    spans.lock_feedback(session, owner_id)
    void_queued(session, owner_id, [trace_key])
    return erase_spans(session, owner_id, [trace_key])


def void_queued(session: Session, owner_id: int, prefixes: Sequence[bytes]) -> None:
    """No job accepted so far may annotate the traces or spans that have these keys."""
    last = {"last_job_id": session.scalar(select(func.max(Job.id))) or 0}
    insert = dialect.upsert(session, DeletedTrace).values(owner_id=owner_id, **last)
    if rows := [{"key": key} for key in prefixes]:
        again = insert.on_conflict_do_update(index_elements=["key"], set_=last)
        session.connection().execute(again, rows)


def erase_spans(session: Session, owner_id: int, prefixes: Sequence[bytes]) -> int:
    """All rows of the traces or spans that have these keys. The caller holds `lock_feedback`."""
    clearings = delete(Clearing).where(ids.starts_with_any(Clearing.subject, prefixes))
    session.connection().execute(clearings)
    removed = _delete(session, ids.starts_with_any(Annotation.slot, prefixes))
    counts.update(session, owner_id, [], removed)
    return len(removed)


def erase_slots(session: Session, owner_id: int, slots: Sequence[bytes]) -> None:
    """These rows, with no tombstone. A hidden row cannot outlast the one that hides it."""
    spans.lock_feedback(session, owner_id)
    shown = [slot for slot in slots if len(slot) == SLOT_BYTES]
    for alike in filter(None, (shown, [slot[:SLOT_BYTES] + _HIDDEN for slot in slots])):
        removed = _delete(session, dialect.among(session, Annotation.slot, alike))
        counts.update(session, owner_id, [], removed)


def _voided(session: Session, owner_id: int, writes: Sequence[Write]) -> set[Write]:
    since = {"owner_id": owner_id, "job_id": min(write.job_id for write in writes)}
    if not session.connection().execute(_ANY_DELETED, since).first():
        return set()
    voided: set[Write] = set()
    for size in ids.TRACE_KEY_BYTES, SPAN_KEY_BYTES:
        these = dialect.among(session, DeletedTrace.key, list({w.slot[:size] for w in writes}))
        deleted = dict(session.connection().execute(_DELETED.where(these), since).all())
        voided.update(w for w in writes if w.job_id <= deleted.get(w.slot[:size], 0))
    return voided


def _clear(session: Session, owner_id: int, removal: Write) -> list[Write]:
    """Returns the later writes that were hidden, to be stored again: some may show now."""
    subject, stamp = removal.slot[:SUBJECT_BYTES], removal.stamp
    values = dict(zip(_STAMP_NAMES, stamp, strict=True))
    insert = dialect.upsert(session, Clearing).values(subject=subject, **values)
    is_later = tuple_(Clearing.occurred_at, Clearing.job_id, Clearing.position) < stamp
    session.execute(
        insert.on_conflict_do_update(index_elements=["subject"], set_=values, where=is_later)
    )
    of_subject = ids.starts_with(Annotation.slot, subject)
    counts.update(session, owner_id, [], _delete(session, of_subject & (tuple_(*STAMP) < stamp)))
    hidden = delete(Annotation).where(of_subject, func.length(Annotation.slot) > SLOT_BYTES)
    rows = session.connection().execute(hidden.returning(*_AS_WRITE.values()))
    return [Write.of(row) for row in rows]


def _store(session: Session, owner_id: int, writes: Sequence[Write]) -> Set[bytes]:
    span_keys = {write.slot: write.slot[:SPAN_KEY_BYTES] for write in writes}
    arrived = spans.ids_by_key(session, set(span_keys.values()))
    awaited = {slot: key for slot, key in span_keys.items() if key not in arrived}
    shown, hidden, replaced = _changes(session, owner_id, _not_cleared(session, writes))
    removed = _delete(session, dialect.among(session, Annotation.id, replaced)) if replaced else []
    columns = {"owner_id": int, "awaited_span": bytes, "span_row": int, **_WRITE_COLUMNS}
    rows = [
        (owner_id, w.value and awaited.get(w.slot), w.value and arrived.get(span_keys[w.slot]), *w)
        for w in shown
    ]
    dialect.bulk_insert(session, Annotation, columns, rows)
    if hidden:
        columns = {"owner_id": int, "hidden_value": bytes, **_WRITE_COLUMNS}
        dialect.bulk_insert(
            session, Annotation, columns, [(owner_id, w.value, *_hide(w)) for w in hidden]
        )
    added = ((w.key, w.value, w.occurred_at, w.slot in awaited) for w in shown)
    counts.update(session, owner_id, added, removed)
    return awaited.keys()


def _not_cleared(session: Session, writes: Sequence[Write]) -> Sequence[Write]:
    subjects = list({write.slot[:SUBJECT_BYTES] for write in writes})
    clearings = select(Clearing).where(dialect.among(session, Clearing.subject, subjects))
    if not (cleared := {row.subject: row[1:] for row in session.connection().execute(clearings)}):
        return writes
    return [w for w in writes if w.stamp > cleared.get(w.slot[:SUBJECT_BYTES], ())]


def _changes(
    session: Session, owner_id: int, writes: Sequence[Write]
) -> tuple[list[Write], list[Write], list[int]]:
    """The rows to insert as shown and as hidden, and the ids of those that they replace."""
    latest: dict[bytes, Write] = {}
    contested = set()  # the slots in which the latest write may not be the one that shows
    for write in sorted(writes, key=_STAMP_OF):
        if (slot := write.slot) in latest and latest[slot].source != write.source:
            contested.add(slot)
        latest[slot] = write
    stored = select(Annotation.id, Annotation.slot, Annotation.source, *STAMP)
    stored = stored.where(dialect.among(session, Annotation.slot, list(latest)))
    replaced = []
    rows = session.connection().execute(stored).all()
    for row_id, slot, source, occurred_at, job_id, position in rows:
        write = latest[slot]
        if slot in contested or write.source != source or write.value is None:
            contested.add(slot)
        elif _STAMP_OF(write) > (occurred_at, job_id, position):
            replaced.append(row_id)
        else:
            del latest[slot]
    if not contested:
        return list(latest.values()), [], replaced
    shown = [write for slot, write in latest.items() if slot not in contested]
    settled = _settle_all(session, owner_id, [w for w in writes if w.slot in contested])
    return shown + settled[0], settled[1], replaced + settled[2]


def _settle_all(
    session: Session, owner_id: int, writes: Sequence[Write]
) -> tuple[list[Write], list[Write], list[int]]:
    """The changes to contested slots, whose stored rows are read whole, hidden ones too."""
    by_slot = defaultdict(list)
    for write in writes:
        by_slot[write.slot].append(write)
    stored_shown = _stored(session, by_slot)
    stored_hidden = _stored(session, [slot + _HIDDEN for slot in stored_shown])
    types = definitions.types_of(session, owner_id, {w.key for w in writes if w.key})
    shown: list[Write] = []
    hidden: list[Write] = []
    replaced = []
    for slot, rivals in by_slot.items():
        before = stored_shown.get(slot), stored_hidden.get(slot)
        after = _settle([*(row.write for row in before if row), *rivals], types)
        for old, new, inserted in zip(before, after, (shown, hidden), strict=True):
            if new is not (old and old.write):
                replaced += [old.id] if old else []
                inserted += [new] if new else []
    return shown, hidden, replaced


def _settle(rivals: Iterable[Write], types: Mapping[str, str]) -> tuple[Write, Write | None]:
    """Of one slot's writes, the one that shows, and one that a late write could still need."""
    latest, *earlier = sorted(rivals, key=_STAMP_OF, reverse=True)
    reviewed = next((write for write in earlier if write.source != "app"), None)
    if latest.source != "app" or reviewed is None:
        return latest, None
    if _is_protected(reviewed, types):
        return reviewed, latest
    return latest, reviewed._replace(value=None, explanation=None)


def _is_protected(write: Write, types: Mapping[str, str]) -> bool:
    """A value of unknown source may be a reviewer's, so it is protected if it took typing."""
    if write.value is None or write.source == "reviewer" or write.key is None:
        return write.value is not None
    return types[write.key] in ("text", "correction")


def _hide(write: Write) -> Write:
    """Without a value, no reader sees the row."""
    return write._replace(slot=write.slot + _HIDDEN, value=None)


class _Stored(NamedTuple):
    id: int
    write: Write


def _stored(session: Session, slots: Collection[bytes]) -> dict[bytes, _Stored]:
    if not slots:
        return {}
    rows = select(Annotation.id, *_AS_WRITE.values())
    rows = rows.where(dialect.among(session, Annotation.slot, list(slots)))
    found = (_Stored(row[0], Write.of(row[1:])) for row in session.connection().execute(rows).all())
    return {one.write.slot: one for one in found}


def _delete(session: Session, which: ColumnElement[bool]) -> Sequence[counts.Counted]:
    statement = delete(Annotation).where(which).returning(*counts.COUNTED)
    return session.connection().execute(statement).all()
