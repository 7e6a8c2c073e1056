"""An import that is stopped halfway ends as if it had not been."""

import psutil
from sqlalchemy import select, update

from app.jobs.models import Job
from tests.imports.files import H, counts, pair_count
from tests.support.api import ok
from tests.support.servers import eventually

ROWS = 120_000


def _row(n):
    """Of each thousand rows, one is bad and one repeats the file's first."""
    return {998: ",p\n", 999: "q0,p\n"}.get(n % 1000, f"q{n},p\n")


CONTENT = H + "".join(map(_row, range(ROWS)))
EXACT = counts(created=ROWS - 240, duplicates=120, rejected=120)


def when_writing(api):
    """The job, as a client that kept no id finds it."""

    def found():
        [job] = ok(api.get("/api/v1/jobs", params={"kind": "import"}))["data"]
        return job["counts"]["rows"] and job

    return eventually(found)


def assert_exact(api, job):
    assert job["counts"] == EXACT
    assert [reject["line"] for reject in api.rejects(job)] == list(range(1000, ROWS + 1, 1000))
    tag = api.tags()["batch"]
    assert pair_count(api) == pair_count(api, tag_id=tag["id"]) == EXACT["created"]


def cancelled_halfway(api, **options):
    api.send_file(CONTENT, tag="batch", **options)
    job = api.ended(api.post(f"/api/v1/jobs/{when_writing(api)['id']}/cancel"))
    assert job["status"] == "cancelled" and 0 < job["counts"]["rows"] < ROWS
    return job


def test_an_import_resumes_by_itself_after_its_worker_is_killed(new_stack):
    stack = new_stack(lease_seconds=3).serve()
    api = stack.client()
    api.send_file(CONTENT, tag="batch")
    before = when_writing(api)
    with stack.db.read() as session:
        worker = session.scalar(select(Job.worker).filter_by(id=before["id"]))
    process = psutil.Process(int(worker.partition(":")[2].partition("@")[0]))
    assert process in stack.family()
    process.kill()
    assert 0 < before["progress"]["done"] <= pair_count(api) + 240 < before["progress"]["total"]

    fractions = [before["progress"]["fraction"]]

    def ended():
        job = api.job(before)
        fractions.append(job["progress"]["fraction"])
        return job["finished_at"] and job

    job = eventually(ended, 120)
    assert job["status"] == "succeeded" and job["attempts"] >= 2  # a busy machine may lose a lease
    assert fractions == sorted(fractions)
    assert_exact(api, job)


def test_a_cancelled_import_keeps_what_it_wrote_and_resumes(api):
    job = cancelled_halfway(api)
    assert pair_count(api) == job["counts"]["created"]
    assert_exact(api, api.succeeded(api.post(f"/api/v1/jobs/{job['id']}/retry")))


def test_a_cancelled_dry_run_counts_from_the_start_again(api):
    job = cancelled_halfway(api, dry_run=True)
    job = api.succeeded(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    assert (job["counts"], len(api.rejects(job)), pair_count(api)) == (EXACT, 120, 0)


def test_an_import_does_not_resume_if_the_file_now_gives_other_rows(api, stack):
    job = cancelled_halfway(api)
    with stack.db.write() as session:
        other = job["result"] | {"total_rows": ROWS - 1}
        session.execute(update(Job).filter_by(id=job["id"]).values(result=other))
    retried = api.ended(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    assert (retried["error"]["error"], retried["counts"]) == ("read_differently", job["counts"])
