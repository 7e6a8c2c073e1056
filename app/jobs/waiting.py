"""The `Prefer` header, and holding an answer until a job ends."""

import re
import threading
import time
from contextlib import suppress
from functools import cache

from flask import request
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import defer

from app.db import dialect
from app.db.engine import Database
from app.http.capacity import out_of_turn
from app.jobs.models import UNFINISHED, Job

MAX_WAIT_SECONDS = 25  # Heroku's router, for one, gives up on an answer after 30
PREFER_WAIT = f"`wait=N` holds the answer until the job ends, for {MAX_WAIT_SECONDS} s at most."


def preferences() -> dict[str, str]:
    """As RFC 7240 says, the first of a name counts, and what is not understood is ignored."""
    header = request.headers.get("Prefer", "").lower()
    return dict(reversed(re.findall(r'([\w-]+)(?:\s*=\s*"?([\w-]*))?', header)))


def seconds_to_wait(default: int = 0) -> int:
    asked = preferences()
    if re.fullmatch(r"[0-9]{1,9}", asked.get("wait", "")):
        return min(int(asked["wait"]), MAX_WAIT_SECONDS)
    return 0 if "respond-async" in asked else default


def wait_for(db: Database, job: Job, seconds: float) -> Job:
    """The job once it has ended or the time is up."""
    if not seconds or job.status not in UNFINISHED:
        return job
    with out_of_turn():
        _watcher(db).wait(job.id, seconds)
    with db.read() as session:
        return session.get(Job, job.id, options=[defer(Job.params)]) or job


class _Watcher:
    """One thread polls for all of a process's waiting requests, in one query."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: dict[threading.Event, int] = {}  # the job id of each
        self._arrived = threading.Event()
        threading.Thread(target=self._watch, name="job watcher", daemon=True).start()

    def wait(self, job_id: int, seconds: float) -> None:
        ended = threading.Event()
        self._waiting[ended] = job_id
        self._arrived.set()
        ended.wait(seconds)
        del self._waiting[ended]

    def _watch(self) -> None:
        """Most jobs end at once, so it looks less often the longer nobody new has come."""
        last_arrival = 0.0
        while True:
            if self._arrived.wait(0 if self._waiting else None):
                self._arrived.clear()
                last_arrival = time.monotonic()
            time.sleep(0.005)
            if waiting := self._waiting.copy():
                with suppress(SQLAlchemyError):  # each request meets a lasting fault by itself
                    self._wake_ended(waiting)
            self._arrived.wait(min((time.monotonic() - last_arrival) / 100, 0.1))

    def _wake_ended(self, waiting: dict[threading.Event, int]) -> None:
        with self._db.read() as session:
            these = dialect.among(session, Job.id, list(waiting.values()))
            unfinished = select(Job.id).where(these, Job.finished_at.is_(None))
            still = set(session.connection().scalars(unfinished))
        for ended, job_id in waiting.items():
            if job_id not in still:
                ended.set()


@cache
def _watcher(db: Database) -> _Watcher:
    """Made on first use, because a thread does not survive gunicorn's fork."""
    return _Watcher(db)
