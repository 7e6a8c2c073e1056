"""A kind of job that Feedline does not have, declared here and run by the real runner."""

from datetime import timedelta

import pytest
from pydantic import BaseModel
from sqlalchemy import select

from app.accounts.service import Caller
from app.core.errors import Conflict
from app.db import dialect
from app.db.migrations.schema import migrate
from app.jobs import claims, service, worker_registry
from app.jobs.kinds import Kind, NoParams, RetryPolicy
from app.jobs.models import Job, Queue
from app.jobs.queue import cancel, retry, submit
from tasks.registry import handles
from workers.cleanup import forget_jobs
from workers.runner import Runner

CALLER = Caller(key_id=1, scope="write", owner_id=1, owner_slug="me")


class Division(BaseModel):
    amount: int
    parts: int


def note_the_end(session, job):
    job.result = {"ended": job.status}


DIVISION = Kind(
    "division",
    Queue.BULK,
    Division,
    counts=["share"],
    retry=RetryPolicy(max_failures=3, first_delay=timedelta(minutes=10)),
    retention=timedelta(hours=1),
    on_end=note_the_end,
)


@handles(DIVISION)
def divide(run):
    asked = DIVISION.params_of(run.job)
    if asked.parts < 0:
        raise Conflict("Give a positive number of parts.")
    with run.step() as step:
        step.count(share=asked.amount // asked.parts)


UNHANDLED = Kind("of a newer release", Queue.BULK, NoParams)


@pytest.fixture
def runtime(new_stack):
    runtime = new_stack().runtime
    migrate(runtime.db)
    return runtime


def queue(runtime, parts=2, plan=None):
    with runtime.db.write() as session:
        return submit(session, plan or DIVISION.plan(Division(amount=6, parts=parts)), CALLER).id


def drain(runtime):
    Runner(runtime, Queue.BULK, lambda: False).drain()


def shown(runtime, job_id):
    with runtime.db.read() as session:
        return service.describe(session, [service.get_job(session, CALLER, job_id)])[0]


def change(runtime, job_id, **values):
    with runtime.db.write() as session:
        session.query(Job).filter_by(id=job_id).update(values)


def test_it_runs_and_every_way_of_ending_passes_its_hook(runtime):
    good, refused, cancelled = queue(runtime), queue(runtime, parts=-1), queue(runtime)
    with runtime.db.write() as session:
        cancel(session, session.get_one(Job, cancelled))
    drain(runtime)
    assert shown(runtime, good).counts == {"share": 3}
    assert [shown(runtime, job).result["ended"] for job in (good, refused, cancelled)] == [
        "succeeded",
        "failed",
        "cancelled",
    ]


def test_it_backs_off_and_gives_up_by_its_own_policy(runtime):
    job_id, minutes = queue(runtime, parts=0), []
    for _ in range(2):
        drain(runtime)
        with runtime.db.read() as session:
            delay = session.get_one(Job, job_id).retry_at - dialect.now(session)
        minutes.append(round(delay / timedelta(minutes=1)))
        change(runtime, job_id, retry_at=None)
    drain(runtime)
    job = shown(runtime, job_id)
    assert (minutes, job.attempts, job.result) == ([10, 20], 3, {"ended": "failed"})
    assert "ZeroDivisionError" in job.error.message


def test_the_usual_back_off_doubles_from_half_a_second():
    assert [RetryPolicy().delay(n).total_seconds() for n in range(1, 5)] == [0.5, 1, 2, 4]


def test_a_job_says_what_it_is_waiting_for(runtime):
    job_id = queue(runtime, parts=0)
    assert shown(runtime, job_id).waiting_for == "worker"
    with runtime.db.write() as session:
        worker_registry.announce(session, Queue.BULK, 600)
    assert shown(runtime, job_id).waiting_for == "turn"
    drain(runtime)
    assert shown(runtime, job_id).waiting_for == "retry"
    change(runtime, job_id, retry_at=None)
    claims.Claimer(runtime.db, Queue.BULK, [DIVISION.name]).claim(60)
    assert shown(runtime, job_id).waiting_for is None


def test_it_is_forgotten_after_its_own_retention(runtime):
    young, old = queue(runtime), queue(runtime)
    drain(runtime)
    for job_id, minutes in ((young, 59), (old, 61)):
        created = dialect.Now(-7200.0)
        change(runtime, job_id, created_at=created, finished_at=dialect.Now(-60.0 * minutes))
    assert forget_jobs(runtime) == 1
    with runtime.db.read() as session:
        assert session.scalars(select(Job.id)).all() == [young]


def test_a_worker_leaves_a_kind_that_it_cannot_run_to_another(runtime):
    unknown, known = queue(runtime, plan=UNHANDLED.plan(NoParams())), queue(runtime)
    drain(runtime)
    assert (shown(runtime, unknown).status, shown(runtime, unknown).attempts) == ("queued", 0)
    assert shown(runtime, known).status == "succeeded"


def test_an_older_api_leaves_the_end_of_an_unknown_kind_to_a_worker(runtime):
    job_id = queue(runtime)
    change(runtime, job_id, kind="unheard of")
    with runtime.db.write() as session:
        cancel(session, job := session.get_one(Job, job_id))
        with pytest.raises(Exception, match="newer Feedline"):
            retry(session, job, has_input=True)
    change(runtime, job_id, kind=DIVISION.name)
    drain(runtime)
    assert shown(runtime, job_id).result == {"ended": "cancelled"}


def test_a_second_declaration_or_handler_is_refused():
    with pytest.raises(ValueError, match="declared twice"):
        Kind(DIVISION.name, Queue.BULK, NoParams)
    with pytest.raises(ValueError, match="has a handler"):
        handles(DIVISION)(lambda run: None)
