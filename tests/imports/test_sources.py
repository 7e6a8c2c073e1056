"""Keeping a dataset in step with a source."""

from itertools import count

import psutil
from sqlalchemy import select

from app.datasets.models import Pair
from app.imports.spool import CHUNK_ROWS
from app.imports.syncing import PAIRS_PER_WITHDRAWAL
from app.jobs.models import Job, Queue
from tasks.registry import load_handlers
from tests.imports.files import pair_count
from tests.support.api import ok, refused
from tests.support.curating import change, pair_path, save
from tests.support.servers import eventually
from workers.runner import Runner


def faq(numbers, reworded=(), more=""):
    rows = (f"q{n},{'new' if n in reworded else 'old'} answer\n" for n in numbers)
    return "question,answer\n" + "".join(rows) + more


def sync(api, content, source="help", **options):
    """The ended job, whose dry run must have foretold it."""
    options |= {"source": source}
    rehearsed = api.ended(api.send_file(content, dry_run=True, **options))
    job = api.ended(api.send_file(content, **options))
    assert job["error"] == rehearsed["error"]
    assert job["error"] or job["counts"] == rehearsed["counts"]
    return job


def outcome(job):
    assert job["status"] == "succeeded", job
    return {name: amount for name, amount in job["counts"].items() if amount and name != "rows"}


def stored(api, **filters):
    rows = (f"{pair['anchor']},{pair['positive']}" for pair in api.pairs(**filters))
    return sorted(rows)


def test_a_sync_leaves_exactly_the_file(api):
    assert outcome(sync(api, faq(range(154)))) == {"created": 154}
    gone = [pair["id"] for pair in api.pairs()[:15]]
    week_two = faq(range(5, 154), reworded=range(5, 15))
    job = sync(api, week_two, source="HELP")
    assert outcome(job) == {"created": 10, "duplicates": 139, "removed": 15}
    assert job["result"]["removed_ids"] == gone
    assert stored(api) == stored(api, source="help") == sorted(week_two.splitlines()[1:])
    [source] = api.everything(f"{api.dataset}/sources")
    assert (source["name"], source["count"], source["last_import_id"]) == ("help", 149, job["id"])
    before = api.pairs()
    assert outcome(sync(api, week_two)) == {"duplicates": 149} and api.pairs() == before


def test_what_curators_did_stands_even_when_the_files_tags_change(api):
    sync(api, faq(range(4)), tag="faq")
    edited, untagged, deleted, _ = api.pairs()
    ok(change(api, edited, positive="better"))
    ok(change(api, untagged, tag_ids=[]))
    ok(api.delete(pair_path(api, deleted)))
    curated = api.pairs()
    assert outcome(sync(api, faq(range(4)), tag="faq")) == {"duplicates": 4}
    assert api.pairs() == curated
    assert outcome(sync(api, faq(range(4)), tag=["faq", "may"])) == {"duplicates": 4, "tagged": 3}
    assert {name: tag["count"] for name, tag in api.tags().items()} == {"faq": 2, "may": 3}
    assert outcome(sync(api, faq([3]))) == {"duplicates": 1, "removed": 1, "kept": 1}
    assert (stored(api), stored(api, source="help")) == (
        ["q0,better", "q3,old answer"],
        ["q3,old answer"],
    )


def test_a_row_that_is_gone_stays_for_any_other_supplier(api):
    sync(api, faq(range(5)))
    sync(api, faq([0]), source="blog")
    api.succeeded(api.send_file(faq([1])))
    ok(save(api, "q2", "old answer"))
    assert outcome(sync(api, faq([4]))) == {"duplicates": 1, "removed": 1, "kept": 3}
    assert outcome(sync(api, faq([4]), source="blog")) == {"duplicates": 1, "removed": 1}


def test_a_file_that_would_remove_most_of_its_source_must_be_allowed_to(api):
    sync(api, faq(range(22)))
    wrong = sync(api, faq([*range(10), 99]))
    assert (wrong["error"]["error"], pair_count(api)) == ("too_many_removals", 22)
    assert wrong["error"]["fixes"][0]["options"] == {"allow_removals": True}
    assert outcome(sync(api, faq(range(11))))["removed"] == 11  # just half
    assert outcome(sync(api, faq([0])))["removed"] == 10  # just ten
    sync(api, faq(range(22)))
    assert outcome(sync(api, faq([0]), allow_removals=True))["removed"] == 21
    assert refused(api.post(f"/api/v1/jobs/{wrong['id']}/retry")) == (409, "sync_superseded")
    body = {"action": "delete", "filter": {"import_id": wrong["id"]}}
    assert refused(api.post(f"{api.dataset}/examples/bulk", json=body)) == (409, "import_is_sync")


def test_no_pair_is_withdrawn_while_more_rows_are_rejected_than_last_time(api):
    sync(api, faq(range(4), more="bad,\n"))
    job = sync(api, faq(range(3), more="bad,\nq3,\n"))
    assert job["error"]["error"] == "too_many_removals"
    retried = api.ended(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    assert [reject["line"] for reject in api.rejects(retried)] == [5, 6]
    assert outcome(sync(api, faq(range(3), more="bad,\n")))["removed"] == 1
    judged = "question,answer,ok\nq0,old answer,1\nq1,old answer,0\nq2,old answer,0\n"
    assert outcome(sync(api, judged, label="ok")) == {"duplicates": 1, "rejected": 2, "removed": 2}


ROWS, GONE = 2 * CHUNK_ROWS + 100, PAIRS_PER_WITHDRAWAL + 50
REWORDED = range(GONE, ROWS, 100)
NEXT_FILE = faq(
    range(GONE, ROWS + GONE), REWORDED, more="q0,\n" + faq([ROWS - 1]).split("\n", 1)[1]
)
SHARED = {f"q{n}" for n in range(GONE, ROWS) if n not in REWORDED}
EXACT = {
    "created": GONE + len(REWORDED),
    "duplicates": len(SHARED) + 1,
    "rejected": 1,
    "removed": GONE + len(REWORDED),
}


def anchors(stack):
    with stack.db.read() as session:
        return set(session.scalars(select(Pair.anchor)))


def assert_synced(api, job):
    assert (outcome(job), len(api.rejects(job))) == (EXACT, 1)
    assert pair_count(api) == pair_count(api, source="help", origin="import") == ROWS
    assert [source["count"] for source in api.everything(f"{api.dataset}/sources")] == [ROWS]


def test_a_sync_that_is_cut_off_after_every_step_ends_with_exact_counts(new_stack):
    stack = new_stack()
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    api = stack.client()
    load_handlers()
    api.send_file(faq(range(ROWS)), source="help")
    Runner(stack.runtime, Queue.BULK, lambda: False).drain()
    job = ok(api.send_file(NEXT_FILE, source="help", allow_removals=True))

    def checkpoint():
        with stack.db.read() as session:
            return session.scalar(select(Job.checkpoint).filter_by(id=job["id"]))

    for attempt in count(1):
        start = checkpoint()
        Runner(stack.runtime, Queue.BULK, lambda start=start: checkpoint() > start).drain()
        assert anchors(stack) >= SHARED
        if (job := api.job(job))["finished_at"]:
            break
        assert job["attempts"] == attempt <= 6
    assert job["attempts"] >= 6  # three chunks, two withdrawals and the end
    assert_synced(api, job)


def test_a_sync_whose_worker_is_killed_never_hides_a_row_that_both_files_hold(new_stack):
    stack = new_stack(lease_seconds=2).serve()
    api = stack.client()
    api.succeeded(api.send_file(faq(range(ROWS)), source="help"))
    job = ok(api.send_file(NEXT_FILE, source="help", allow_removals=True))

    def writer():
        with stack.db.read() as session:
            return session.scalar(select(Job.worker).where(Job.id == job["id"], Job.attempts > 0))

    def ended():
        assert anchors(stack) >= SHARED
        return (found := api.job(job))["finished_at"] and found

    eventually(lambda: api.job(job)["counts"]["rows"])
    if worker := writer():  # unless it has ended already
        process = psutil.Process(int(worker.partition(":")[2].partition("@")[0]))
        assert process in stack.family()
        process.kill()
    assert_synced(api, eventually(ended, 120))
