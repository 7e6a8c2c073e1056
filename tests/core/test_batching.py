"""What is loaded at once is bounded by size. Handlers run in this process, to lower the bound."""

import json

import pytest

from app.audits import minhash
from app.db import batching
from app.db.migrations.schema import migrate
from app.jobs.models import Queue
from app.searches import promotion, service
from app.versions import row_flags
from tasks.registry import load_handlers
from tests.support.api import ok
from tests.support.curating import ASYNC, promote, record, review, search
from workers.runner import Runner

TEXT = "é" * 500  # two such rows fit in a batch, and three do not


@pytest.fixture
def stack(new_stack, monkeypatch):
    monkeypatch.setattr(batching, "BATCH_BYTES", 2900)
    stack = new_stack(api_processes=1)
    migrate(stack.db)
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    load_handlers()
    return stack


@pytest.fixture
def loads(stack, api, monkeypatch):
    """Runs the jobs, and tells how many rows each call of a function had as its last argument."""

    def run(owner, name, *answers):
        counts, real = [], getattr(owner, name)
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, lambda *given: counts.append(len(given[-1])) or real(*given))
            for queue in Queue:
                Runner(stack.runtime, queue, lambda: False).drain()
        return counts, [api.succeeded(answer) for answer in answers][-1]

    return run


def test_large_events_and_pairs_are_loaded_a_few_at_a_time(api, loads):
    for name in "abcde":
        ok(record(api, search(name, [name + TEXT])))
        ok(review(api, "+", name))

    items = [{"event_id": name} for name in ["a", 1, "b", 2, "c", "d", "e", 3]]
    sent = api.post(f"{api.dataset}/promotions", json={"items": items})
    counts, job = loads(promotion, "load_events", sent)
    assert counts == [2, 2, 1]
    assert job["counts"] == {"rows": 8, "applied": 5, "replayed": 0, "rejected": 3}
    assert [reject["line"] for reject in api.rejects(job)] == [2, 4, 8]

    singles = [promote(api, name, ASYNC) for name in "abcde"]
    assert loads(promotion, "load_events", *singles)[0] == [2, 2, 1]

    lines = "\n".join(json.dumps(search(name)) for name in "abcde")
    sent = api.post(f"{api.dataset}/retrieval-events", content=lines)
    assert loads(service, "load_events", sent)[0] == [2, 2, 1]

    assert loads(minhash, "sketch", api.post(f"{api.dataset}/audits"))[0] == [2, 2, 1]
    sent = api.post(f"{api.dataset}/versions", json={})
    assert loads(row_flags.Flagger, "add_pairs", sent)[0] == [2, 2, 1]
