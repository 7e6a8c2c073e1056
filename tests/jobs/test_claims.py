"""The job table's rules, driven by hand so that each order of events is certain."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from app.accounts.service import Caller
from app.core.schemas import Input
from app.db.migrations.schema import migrate
from app.jobs import claims, service, worker_registry
from app.jobs.batches import read_chunks
from app.jobs.kinds import Kind, NoParams
from app.jobs.models import Job, Queue
from app.jobs.queue import InputExpired, cancel, hand_back, submit
from app.jobs.run import Interrupted, JobRun

CALLER = Caller(1, "write", 1, "me")
EXPIRED = -1.0
WORK = Kind("work", Queue.BULK, NoParams, counts=["rows"])
BATCH = Kind("batch", Queue.FEEDBACK, NoParams)
SMALL = Kind("small", Queue.FEEDBACK, NoParams, group_size=500)


@pytest.fixture
def runtime(new_stack):
    runtime = new_stack().runtime
    migrate(runtime.db)
    return runtime


def queue(runtime, kind=WORK, owner_id=1, **plan):
    with runtime.db.write() as session:
        plan = replace(kind.plan(NoParams()), **plan)
        return submit(session, plan, CALLER._replace(owner_id=owner_id)).id


def claimer(runtime, kind=WORK):
    return claims.Claimer(runtime.db, kind.queue, [kind.name], slots=3)


def claim(runtime, lease=60.0):
    [job] = claimer(runtime).claim(lease)
    return JobRun(runtime, job, stopping=lambda: False)


def stored(runtime, job_id):
    with runtime.db.read() as session:
        return session.get_one(Job, job_id)


def test_a_worker_that_wakes_up_late_writes_nothing(runtime):
    job_id = queue(runtime)
    late = claim(runtime, EXPIRED)
    claims.requeue_expired(runtime.db)
    with claim(runtime).step(10) as step:
        step.count(rows=10)
    with pytest.raises(Interrupted), late.step(10) as step:
        step.count(rows=10)
    job = stored(runtime, job_id)
    assert (job.attempts, job.checkpoint, job.counts) == (2, 10, {"rows": 10})


def test_a_step_that_raises_records_nothing(runtime):
    job_id = queue(runtime)
    with pytest.raises(ZeroDivisionError), claim(runtime).step(10) as step:
        step.count(rows=10)
        step.session.flush()
        raise ZeroDivisionError
    assert (stored(runtime, job_id).checkpoint, stored(runtime, job_id).counts) == (0, {"rows": 0})


def test_racing_workers_run_only_the_oldest_bulk_job_of_each_dataset(runtime):
    ids = [queue(runtime, dataset_id=dataset_id) for dataset_id in (1, 1, 2, 1, 2)]

    def drain(_):
        return [job.id for _ in range(3) for job in claimer(runtime).claim(60)]

    with ThreadPoolExecutor(8) as pool:
        claimed = [job_id for taken in pool.map(drain, range(8)) for job_id in taken]
    assert sorted(claimed) == [ids[0], ids[2]]


def test_five_deaths_in_a_row_fail_a_job_and_progress_starts_the_count_again(runtime):
    job_id = queue(runtime)

    def die(times):
        for _ in range(times):
            claim(runtime, EXPIRED)
            claims.requeue_expired(runtime.db)

    die(4)
    run = claim(runtime)
    with run.step(1) as step:
        hand_back(step.session, step.job, step.job.created_at)
    die(4)
    assert stored(runtime, job_id).status == "queued"
    die(1)
    job = stored(runtime, job_id)
    assert (job.status, job.attempts, job.error["error"]) == ("failed", 10, "job_failed")


def test_a_cancel_stops_the_next_step_and_the_fraction_never_falls(runtime):
    job_id = queue(runtime)
    run = claim(runtime)
    for fraction in (0.5, 0.2):
        with run.step() as step:
            step.progress("writing", 1, 2, fraction)
    with runtime.db.write() as session:
        cancel(session, service.get_job(session, CALLER, job_id))
    with pytest.raises(Interrupted), run.step():
        pass
    assert stored(runtime, job_id).fraction == 0.5


def test_small_jobs_are_claimed_together_at_first_and_alone_after_that(runtime):
    ids = [queue(runtime, kind=SMALL) for _ in range(3)]

    def group(lease):
        return [job.id for job in claimer(runtime, SMALL).claim(lease)]

    assert group(EXPIRED) == ids
    claims.requeue_expired(runtime.db)
    assert [group(60) for _ in ids] == [[job_id] for job_id in ids]


def test_a_batch_whose_file_is_missing_fails_for_good(runtime):
    run = JobRun(runtime, Job(input_key="batches/gone", checkpoint=0), stopping=lambda: False)
    with pytest.raises(InputExpired):
        next(read_chunks(run, Input, 1))


def test_owners_take_turns_and_each_keeps_its_order(runtime):
    a1, a2, a3, b1, c1, b2 = (queue(runtime, owner_id=owner) for owner in (2, 2, 2, 3, 1, 3))
    worker = claimer(runtime)
    assert [job.id for _ in range(7) for job in worker.claim(60)] == [c1, a1, b1, a2, b2, a3]


def test_a_flood_of_small_jobs_holds_up_another_owner_for_one_group(runtime):
    with runtime.db.write() as session:
        for _ in range(1100):
            submit(session, SMALL.plan(NoParams()), CALLER)
    other, worker = queue(runtime, kind=SMALL, owner_id=2), claimer(runtime, SMALL)
    assert len(worker.claim(60)) == 500
    assert [job.id for job in worker.claim(60)] == [other]


def test_a_group_ends_early_by_the_size_of_its_jobs(runtime):
    for _ in range(5):
        queue(runtime, SMALL, input_bytes=claims.GROUP_BYTES // 2)
    assert [len(claimer(runtime, SMALL).claim(60)) for _ in range(3)] == [2, 2, 1]


def test_large_batches_run_one_for_each_owner_and_leave_a_slot_to_small_ones(runtime):
    with runtime.db.write() as session:
        worker_registry.announce(session, Queue.FEEDBACK, 60)
    large = [queue(runtime, BATCH, owner, input_key="batches/a") for owner in (1, 1, 1, 2, 3)]
    small = queue(runtime, BATCH)

    def drain(_):
        return [job.id for _ in range(3) for job in claimer(runtime, BATCH).claim(60)]

    with ThreadPoolExecutor(4) as pool:
        claimed = [job_id for taken in pool.map(drain, range(4)) for job_id in taken]
    *files, last = sorted(claimed)
    assert last == small
    assert len({stored(runtime, job_id).owner_id for job_id in files}) == len(files) == 2
    assert set(files) < set(large)
