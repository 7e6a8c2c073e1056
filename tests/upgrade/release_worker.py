"""A worker of Feedline 0.1.0 that can stop at an exact step. Only that release's Python runs it.

Each line of input names a function and its arguments, as JSON, and is answered by its result.
"""

import json
import sys
from contextlib import suppress

from app.accounts.service import create_key, ensure_owner, revoke_key
from app.core import dialect, totals
from app.core.logs import configure_logs
from app.core.runtime import Runtime
from app.core.settings import Settings
from app.jobs import claims
from app.jobs.models import Job, Queue
from app.jobs.run import JobRun
from app.migrations import schema
from tasks.registry import HANDLERS, load_handlers
from workers.runner import Runner

runtime = Runtime(Settings())
db = runtime.db


class Died(BaseException):
    pass


def migrate():
    schema.migrate(db)


def new_key(owner, scope):
    with db.write() as session:
        return create_key(session, ensure_owner(session, owner), scope)


def revoke(key):
    with db.write() as session:
        revoke_key(session, key)


def drain():
    for queue in Queue:
        Runner(runtime, queue, stopping=lambda: False).drain()
    totals.save(db)


def die_halfway(job_id):
    """Leave the job as a kill would, once its lease has run out."""
    with db.read() as session:
        queue = session.get_one(Job, job_id).queue
    [job] = claims.claim(db, queue, lease=0, grouped=())
    assert job.id == job_id, f"job {job.id} is due first"

    def stopping():
        if run.checkpoint or job.kind == "freeze":  # which has no checkpoints
            raise Died

    run = JobRun(runtime, job, stopping)
    with suppress(Died):
        HANDLERS[job.kind](run)
    with db.write() as session:
        claims.renew(session, [job], lease=0)


def hand_back(job_id):
    """As a worker does that is told to stop, or that sees a cancel."""
    with db.write() as session:
        claims.hand_back(session.get_one(Job, job_id), dialect.now(session))


def give_up(job_id):
    """As after too many failures in a row."""
    with db.write() as session:
        job, now = session.get_one(Job, job_id), dialect.now(session)
        for _ in range(claims.MAX_FAILURES):
            claims.count_failure(job, now, "its worker died or stopped answering", back_off=False)


if __name__ == "__main__":
    configure_logs("warning")
    load_handlers()
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        print(json.dumps(globals()[function](*arguments)), flush=True)
