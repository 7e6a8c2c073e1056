from itertools import count

from app.jobs.models import Queue
from app.versions.models import FILE_PREFIX
from tasks.registry import load_handlers
from tests.support.api import ok
from tests.versions.frozen import rows_of
from workers.runner import Runner


def drain(stack, stop_after):
    """As a worker that is told to stop once it has asked this many times."""
    asked = count()
    Runner(stack.runtime, Queue.BULK, lambda: next(asked) >= stop_after).drain()


def test_a_freeze_that_is_stopped_at_any_step_leaves_nothing_and_starts_again(
    new_stack, monkeypatch
):
    monkeypatch.setattr("app.jobs.run.REPORT_SECONDS", 0)
    load_handlers()
    stack = new_stack()
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port, api_processes=1)
    stack.wait_until()
    api, files = stack.client(), stack.runtime.storage.folder / FILE_PREFIX
    ok(api.post(f"{api.dataset}/examples", json={"anchor": "a", "positive": "p"}))
    versions = f"{api.dataset}/versions"
    job, phases = ok(api.post(versions)), set()
    for steps in count(1):
        drain(stack, steps)
        if (job := api.job(job))["status"] != "queued":
            break
        phases.add(job["progress"]["phase"])
        assert api.everything(versions) == list(files.glob("*")) == []
    assert (job["status"], phases >= {"freezing", "grouping"}) == ("succeeded", True)
    version = f"{versions}/{job['result']['version_id']}"
    assert rows_of(api, version, "pairs") == [{"anchor": "a", "positive": "p"}]
