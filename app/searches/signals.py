"""End users' clicks and verdicts on search results, and the review that they suggest.

A signal is stored under its `event_id`, so one that comes before its event simply waits. Whoever
changes an event's signals holds the dataset's lock, and calls `refresh_suggested` afterwards.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

from sqlalchemy import ColumnElement, bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from app.core.errors import InvalidRequest
from app.db import dialect
from app.jobs.batches import BatchParams
from app.jobs.kinds import Keep, Kind
from app.jobs.models import Queue
from app.searches.models import RetrievalEvent, Signal
from app.searches.schemas import Judgment, SignalCount, SignalIn, SuggestedReview

SIGNALS_JOB = Kind(
    "signals",
    Queue.FEEDBACK,
    BatchParams,
    counts=("rows", "created", "duplicates", "pending", "rejected"),
    retention=Keep.USUAL_DAYS,
)

_COLUMNS: dict[str, type] = {
    "key": bytes,
    "clicked": bool,
    **dict.fromkeys(("dataset_id", "rank", "job_id", "line"), int),
    **dict.fromkeys(("event_id", "identity_id", "verdict"), str),
}
_SET_SUGGESTED = (
    update(RetrievalEvent)
    .filter_by(dataset_id=bindparam("dataset"), event_id=bindparam("event"))
    .values(suggested=bindparam("now"))
)


class HasRanks(Protocol):
    @property
    def ranks(self) -> Set[int]: ...


class Sent(NamedTuple):
    signal: SignalIn
    job_id: int
    line: int  # with the job, it says which verdict is the latest


@dataclass
class Reactions:
    """One event's signals."""

    counts: Counter[tuple[int, str]] = field(default_factory=Counter)  # by rank and kind
    opinions: dict[int, set[bool]] = field(default_factory=dict)  # by rank: is it relevant?

    def describe(self) -> dict[str, Any]:
        """The fields of `EventOut`."""
        counts = [
            SignalCount(rank=rank, kind=kind, count=count)
            for (rank, kind), count in sorted(self.counts.items())
        ]
        return {"signals": counts, "suggested_review": self.suggestion()}

    def suggestion(self) -> SuggestedReview | None:
        judgments = [
            Judgment(rank=rank, relevant=True in opinions)
            for rank, opinions in sorted(self.opinions.items())
            if len(opinions) == 1
        ]
        return SuggestedReview(judgments=judgments) if judgments else None


def check(signal: SignalIn, event: HasRanks | None) -> InvalidRequest | None:
    if event is None or signal.rank in event.ranks:
        return None
    return InvalidRequest(
        f"The search {signal.event_id!r} has no result at rank {signal.rank}. Ranks begin at 1."
    )


def record(session: Session, dataset_id: int, sent: Sequence[Sent]) -> int:
    """Returns how many said something new. The order of calls never changes the outcome."""
    keys = [_key(dataset_id, one.signal) for one in sent]
    stored = select(Signal).where(dialect.among(session, Signal.key, list(set(keys))))
    rows = {row.key: row._asdict() for row in session.connection().execute(stored)}
    replaced, created = list(rows), 0
    for key, (signal, *stamp) in zip(keys, sent, strict=True):
        row = rows.get(key) or rows.setdefault(key, _blank(key, dataset_id, signal))
        before = row["clicked"], row["verdict"]
        if signal.kind == "click":
            row["clicked"] = True
        elif stamp > [row["job_id"], row["line"]]:
            row["verdict"], row["job_id"], row["line"] = signal.kind, *stamp
        created += before != (row["clicked"], row["verdict"])
    if replaced:
        session.execute(delete(Signal).where(dialect.among(session, Signal.key, replaced)))
    values = ([row[name] for name in _COLUMNS] for row in rows.values())
    dialect.bulk_insert(session, Signal, _COLUMNS, values)
    return created


def attach(session: Session, dataset_id: int, new: Mapping[str, HasRanks]) -> None:
    """Give new events the signals that waited for them, but for ranks that they do not have."""
    waiting = reactions_of(session, dataset_id, new)
    for event_id, reactions in waiting.items():
        if unknown := list(reactions.opinions.keys() - new[event_id].ranks):
            misplaced = dialect.among(session, Signal.rank, unknown)
            session.execute(delete(Signal).where(_of(session, dataset_id, [event_id]), misplaced))
    refresh_suggested(session, dataset_id, waiting)


def refresh_suggested(session: Session, dataset_id: int, event_ids: Collection[str]) -> None:
    """Keep `RetrievalEvent.suggested` in step with these events' signals."""
    if not event_ids:
        return
    found = reactions_of(session, dataset_id, event_ids)
    changes = [
        {"dataset": dataset_id, "event": one, "now": one in found and bool(found[one].suggestion())}
        for one in event_ids
    ]
    session.connection().execute(_SET_SUGGESTED, changes)


def reactions_of(
    session: Session, dataset_id: int, event_ids: Collection[str]
) -> dict[str, Reactions]:
    """By `event_id`, for those that have signals."""
    alike = Signal.event_id, Signal.rank, Signal.clicked, Signal.verdict
    counted = select(*alike, func.count()).where(_of(session, dataset_id, event_ids))
    found = defaultdict[str, Reactions](Reactions)
    for event_id, rank, clicked, verdict, users in session.execute(counted.group_by(*alike)):
        found[event_id].opinions.setdefault(rank, set()).add(verdict != "not_helpful")
        for kind in filter(None, ("click" if clicked else None, verdict)):
            found[event_id].counts[rank, kind] += users
    return dict(found)


def delete_of_events(session: Session, dataset_id: int, event_ids: Collection[str]) -> None:
    session.execute(delete(Signal).where(_of(session, dataset_id, event_ids)))


def _of(session: Session, dataset_id: int, event_ids: Collection[str]) -> ColumnElement[bool]:
    these = dialect.among(session, Signal.event_id, list(event_ids))
    return (Signal.dataset_id == dataset_id) & these


def _key(dataset_id: int, signal: SignalIn) -> bytes:
    parts = f"{dataset_id}\0{signal.event_id}\0{signal.rank}\0{signal.identity_id or ''}"
    return blake2b(parts.encode(), digest_size=16).digest()


def _blank(key: bytes, dataset_id: int, signal: SignalIn) -> dict[str, Any]:
    nothing = {"clicked": False, "verdict": None, "job_id": 0, "line": 0}
    return vars(signal) | nothing | {"key": key, "dataset_id": dataset_id}
