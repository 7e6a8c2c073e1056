"""The `Prefer` header, and holding an answer until a job ends."""

import re
import time

from flask import request
from sqlalchemy import bindparam, select

from app.db.engine import Database
from app.http.capacity import Capacity
from app.jobs.models import UNFINISHED, Job

MAX_WAIT_SECONDS = 25  # Heroku's router, for one, gives up on an answer after 30
PREFER_WAIT = f"`wait=N` holds the answer until the job ends, for {MAX_WAIT_SECONDS} s at most."

_STATUS = select(Job.status).where(Job.id == bindparam("id"))


def preferences() -> dict[str, str]:
    """As RFC 7240 says, the first of a name counts, and what is not understood is ignored."""
    header = request.headers.get("Prefer", "").lower()
    return dict(reversed(re.findall(r'([\w-]+)(?:\s*=\s*"?([\w-]*))?', header)))


def seconds_to_wait(default: int = 0) -> int:
    asked = preferences()
    if re.fullmatch(r"[0-9]{1,9}", asked.get("wait", "")):
        return min(int(asked["wait"]), MAX_WAIT_SECONDS)
    return 0 if "respond-async" in asked else default


def wait_for(db: Database, capacity: Capacity, job: Job, seconds: float) -> Job:
    """The job once it has ended or the time is up; at once if too many clients wait already."""
    if not seconds or job.status not in UNFINISHED or not capacity.waiters.acquire(blocking=False):
        return job
    try:
        start = time.monotonic()
        while True:
            waited = time.monotonic() - start
            time.sleep(min(0.005 + waited / 100, 0.1))
            with db.read() as session:
                status = session.connection().scalar(_STATUS, {"id": job.id})
                if status not in UNFINISHED or waited >= seconds:
                    return session.get_one(Job, job.id)
    finally:
        capacity.waiters.release()
