"""Which queues have a live worker."""

import time

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.db.dialect import Now, upsert
from app.db.engine import process_name
from app.jobs.models import LiveWorker, Queue

TRUST_SECONDS = 0.1

_served_until: dict[tuple[object, str], float] = {}
_LIVE_QUEUES = select(LiveWorker.queue).where(LiveWorker.alive_until > Now())


def announce(session: Session, queue: Queue, seconds: float) -> None:
    fresh = {"queue": queue, "alive_until": Now(seconds)}
    worker = upsert(session, LiveWorker).values(name=process_name(), **fresh)
    session.execute(worker.on_conflict_do_update(index_elements=["name"], set_=fresh))


def withdraw(session: Session) -> None:
    """Remove this process, and any that died without doing so."""
    gone = (LiveWorker.name == process_name()) | (LiveWorker.alive_until < Now(-60.0))
    session.execute(delete(LiveWorker).where(gone))


def live_queues(session: Session) -> set[str]:
    return set(session.connection().scalars(_LIVE_QUEUES))


def is_served(session: Session, queue: str) -> bool:
    """Every answer about an unfinished job asks, so a yes is trusted for a moment."""
    now, engine = time.monotonic(), session.get_bind()
    if now < _served_until.get((engine, queue), 0):
        return True
    if served := queue in live_queues(session):
        _served_until[engine, queue] = now + TRUST_SECONDS
    return served
