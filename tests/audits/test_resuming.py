from sqlalchemy import func, select

from app.audits.models import AuditPart
from tests.support.api import ok
from tests.support.servers import eventually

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
