import pytest

from app.jobs.models import Job
from tests.support.api import ok, refused


@pytest.fixture
def stack(new_stack):
    stack = new_stack(api_processes=1, api_threads=8)
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    return stack


def rows(*anchors):
    return "anchor,positive\n" + "".join(f"{anchor},text\n" for anchor in anchors)


def test_jobs_wait_and_say_so_and_run_in_order_once_a_worker_comes(stack, api):
    assert refused(api.get("/readyz")) == (503, "unavailable")
    ok(api.get("/healthz"))
    first, dropped, expired, last = (ok(api.send_file(rows(name)), 202) for name in "abcd")
    assert (first["status"], first["waiting_for"]) == ("queued", "worker")
    assert refused(api.post(f"{api.dataset}/archive")) == (409, "dataset_busy")
    for job in (dropped, expired):
        assert ok(api.post(f"/api/v1/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    with stack.db.read() as session:
        stack.runtime.storage.delete(session.get_one(Job, expired["id"]).input_key)

    stack.start("worker")
    api.succeeded(last)
    assert [pair["anchor"] for pair in api.pairs()] == ["a", "d"]
    api.succeeded(api.post(f"/api/v1/jobs/{dropped['id']}/retry"))
    assert [pair["anchor"] for pair in api.pairs()] == ["a", "d", "b"]
    assert refused(api.post(f"/api/v1/jobs/{expired['id']}/retry")) == (409, "input_expired")
    ok(api.get("/readyz"))
    ok(api.post(f"{api.dataset}/archive"))
