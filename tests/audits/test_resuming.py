from sqlalchemy import func, select

from app.audits.models import AuditPart
from app.db.migrations.schema import migrate
from app.jobs.models import Queue
from tasks.registry import load_handlers
from tests.support.api import ok
from tests.support.curating import pair_path, save
from tests.support.servers import eventually
from workers.runner import Runner

PAIRS = 20_000
PASSAGE = "A passage that takes a while to read. " * 25


def parts(stack):
    with stack.db.read() as session:
        return session.scalar(select(func.count()).select_from(AuditPart))


def test_a_killed_audit_goes_on_from_what_it_had_read(new_stack):
    stack = new_stack(lease_seconds=2).serve()
    api = stack.client()
    lines = ["anchor,positive", "edited,Edited", "deleted,p", "echo,Echo"]
    lines += [f"question {n},{PASSAGE}" for n in range(PAIRS - 4)] + [f"Question 0?,{PASSAGE}"]
    api.succeeded(api.send_file("\n".join(lines)))
    pairs = f"{api.dataset}/examples"
    edited, deleted, echo, older = (pair["id"] for pair in ok(api.get(pairs))["data"][:4])
    job = ok(api.post(f"{api.dataset}/audits"))
    eventually(lambda: parts(stack))
    stack.kill()

    stack.start("api", "--port", stack.port)
    stack.wait_until()
    ok(api.put(f"{pairs}/{edited}", json={"anchor": "a", "positive": "p", "expected_revision": 1}))
    ok(api.delete(f"{pairs}/{deleted}"))
    stack.start("worker")
    job = api.succeeded(job)

    assert (job["attempts"] > 1, parts(stack)) == (True, 0)
    # The deleted pair still counts, so the start was not read again. The edited one is not tagged.
    assert job["counts"] == {"pairs": PAIRS, "tagged": 2, "cleared": 0}
    tagged = {name: api.pairs(tag_id=tag["id"]) for name, tag in api.tags().items()}
    assert {name: [pair["id"] for pair in found] for name, found in tagged.items()} == {
        "audit:near_duplicate": [older],
        "audit:false_negative": [],
        "audit:anchor_equals_positive": [echo],
    }


def test_an_audit_that_is_cancelled_while_queued_forgets_what_it_had_read(new_stack):
    stack = new_stack()
    migrate(stack.db)
    stack.start("api", "--port", stack.port, api_processes=1)
    stack.wait_until()
    api = stack.client()
    right = ok(save(api, "When?", "At nine"))
    ok(save(api, "When?", "Early", negative="At nine"))
    job = ok(api.post(f"{api.dataset}/audits"))
    load_handlers()
    Runner(stack.runtime, Queue.BULK, lambda: parts(stack) > 0).drain()
    assert (api.job(job)["status"], parts(stack)) == ("queued", 1)

    ok(api.post(f"/api/v1/jobs/{job['id']}/cancel"))
    assert parts(stack) == 0
    ok(api.delete(pair_path(api, right)))
    ok(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    Runner(stack.runtime, Queue.BULK, lambda: False).drain()
    result = api.succeeded(job)["result"]
    assert (result["pairs"], result["flagged"]) == (1, 0)
