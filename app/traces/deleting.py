"""Deleting spans, and telling whose they are or were.

A trace with one user is all theirs. In a trace with several, a span is its own user's, or else
that of the nearest span above it that has one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import delete, func, select, text
from sqlalchemy.orm import Session

from app.accounts.person import Person, identity_hash
from app.db import dialect
from app.traces import ids
from app.traces.ids import PREFIXES_AT_ONCE, TRACE_KEY_BYTES, starts_with_any
from app.traces.models import (
    MAX_INDEXED_CHARS,
    DeletedSpan,
    Evaluation,
    ExportProblem,
    RecordedSpan,
    Span,
    is_indexed,
)


class _Trace(NamedTuple):
    users: dict[bytes, bytes]  # by span key, of the spans that name one, deleted ones too
    parents: dict[bytes, bytes | None]  # of the stored spans

    @property
    def is_shared(self) -> bool:
        return len(set(self.users.values())) > 1

    def owners(self) -> dict[bytes, bytes]:
        """By span key, for the spans that are at or below one with a user."""
        children = defaultdict(list)
        for key, parent in self.parents.items():
            children[parent].append(key)
        found, pending = dict(self.users), list(self.users)
        for key in pending:
            heirs = [child for child in children[key] if child not in found]
            found |= dict.fromkeys(heirs, found[key])
            pending += heirs
        return found


@dataclass
class Traces:
    """One person's: the keys of whole traces, and of their spans in shared ones."""

    owner_id: int
    prefixes: set[bytes] = field(default_factory=set)

    def hold(self, trace_id: object, span_id: object) -> bool:
        if not (self.prefixes and isinstance(trace_id, str)):
            return False
        trace = ids.trace_key(self.owner_id, trace_id)
        return trace in self.prefixes or trace + ids.digest(str(span_id)) in self.prefixes

    def hold_key(self, key: bytes) -> bool:
        """Given a key that begins with a span's."""
        return not self.prefixes.isdisjoint((key[:TRACE_KEY_BYTES], key[: ids.SPAN_KEY_BYTES]))

    def in_parts(self) -> Iterator[list[bytes]]:
        return _in_parts(self.prefixes)


def traces_of(session: Session, person: Person) -> Traces:
    found, remembered = Traces(person.owner_id), {"owner_id": person.owner_id, "user": person.hash}
    keys = [*session.scalars(select(DeletedSpan.key).filter_by(**remembered))]
    indexed = is_indexed("user_id") if person.id_length <= MAX_INDEXED_CHARS else "true"
    spans = select(Span.user_id).where(Span.owner_id == person.owner_id, text(indexed))
    alike = spans.where(func.length(Span.user_id) == person.id_length).distinct()
    for user_id in filter(person.has_id, session.scalars(alike).all()):
        keys += session.scalars(spans.with_only_columns(Span.key).where(Span.user_id == user_id))
    for key, trace in _load(session, keys):
        # None is theirs if their deleted span was sent again under another user.
        if theirs := [span for span, user in trace.owners().items() if user == person.hash]:
            found.prefixes.update(theirs if trace.is_shared else [key])
    return found


def count_spans(session: Session, prefixes: Sequence[bytes]) -> int:
    return session.scalars(select(func.count()).where(starts_with_any(Span.key, prefixes))).one()


def count_evaluations(session: Session, prefixes: Sequence[bytes]) -> int:
    of_spans = starts_with_any(Evaluation.span_key, prefixes)
    return session.scalars(select(func.count()).where(of_spans)).one()


def delete_spans(session: Session, owner_id: int, prefixes: Sequence[bytes]) -> int:
    """By the keys of traces or spans, with their evaluations. Returns how many there were.

    Their retrieval events stay, so whose they were is kept for an erasure.
    """
    connection, traces = session.connection(), list(_load(session, prefixes))
    for table in Evaluation, RecordedSpan:
        connection.execute(delete(table).where(starts_with_any(table.span_key, prefixes)))
    these = delete(Span).where(starts_with_any(Span.key, prefixes))
    gone = set(connection.scalars(these.returning(Span.key)))
    rows = [
        {"key": key, "user": user}
        for _, trace in traces
        for key, user in (trace.owners() if trace.is_shared else trace.users).items()
        if key in gone
    ]
    if rows:
        remember = dialect.upsert(session, DeletedSpan).values(owner_id=owner_id)
        latest = {"user": remember.excluded.user}
        again = remember.on_conflict_do_update(index_elements=["key"], set_=latest)
        connection.execute(again, rows)
    return len(gone)


def forget_problems(session: Session, owner_id: int, prefixes: Sequence[bytes]) -> None:
    """Those whose message names one of these stored spans."""
    names = ExportProblem.message.contains("The span " + Span.span_id + " ")
    named = select(Span.id).where(starts_with_any(Span.key, prefixes), names).exists()
    session.connection().execute(delete(ExportProblem).filter_by(owner_id=owner_id).where(named))


def forget_user(session: Session, person: Person) -> None:
    session.execute(delete(DeletedSpan).filter_by(owner_id=person.owner_id, user=person.hash))


def _load(session: Session, keys: Collection[bytes]) -> Iterator[tuple[bytes, _Trace]]:
    """The whole traces that these keys are in, each with its own key."""
    execute = session.connection().execute
    for part in _in_parts({key[:TRACE_KEY_BYTES] for key in keys}):
        traces = {key: _Trace({}, {}) for key in part}
        deleted = select(DeletedSpan.key, DeletedSpan.user)
        for key, user in execute(deleted.where(starts_with_any(DeletedSpan.key, part))):
            traces[key[:TRACE_KEY_BYTES]].users[key] = user
        stored = select(Span.key, Span.parent_span_id, Span.user_id)
        for key, parent_id, user_id in execute(stored.where(starts_with_any(Span.key, part))):
            trace = traces[trace_key := key[:TRACE_KEY_BYTES]]
            trace.parents[key] = trace_key + ids.digest(parent_id) if parent_id else None
            if user_id:
                trace.users[key] = identity_hash(user_id)
        yield from traces.items()


def _in_parts(keys: Collection[bytes]) -> Iterator[list[bytes]]:
    ordered = sorted(keys)
    return (ordered[at : at + PREFIXES_AT_ONCE] for at in range(0, len(keys), PREFIXES_AT_ONCE))
