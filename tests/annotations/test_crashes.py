from concurrent.futures import ThreadPoolExecutor

from tests.support.api import ok
from tests.support.feedback import BATCHES, DEFINITIONS, Span, as_lines, define, item, listed
from tests.support.servers import eventually

KEYS = [f"k{number}" for number in range(10)]


def test_killing_every_process_after_the_last_answer_loses_nothing(new_stack):
    stack = new_stack(lease_seconds=2).serve()
    api = stack.client()
    for key in KEYS:
        ok(api.post(DEFINITIONS, json={"key": key, "title": key, "type": "text"}))
    span = Span(api).send()

    def acknowledged(by):
        return ok(span.annotate(by=by, headers={}, **dict.fromkeys(KEYS, by)), 200)

    reviewers = [f"r{number}" for number in range(200)]
    with ThreadPoolExecutor(8) as clients:
        list(clients.map(acknowledged, reviewers))
    stack.kill()

    stack.serve()
    eventually(lambda: listed(api)["total_count"] == 2000)
    stored = api.everything("/api/v1/annotations", pending=False)
    values = {(one["key"], one["identity_id"]): one["value"] for one in stored}
    assert values == {(key, by): by for key in KEYS for by in reviewers}


def test_a_batch_that_is_killed_halfway_counts_each_line_once(new_stack):
    stack = new_stack(lease_seconds=2).serve()
    api = stack.client()
    define(api, "rating")
    lines = as_lines(item(3 if number % 1000 else 0, str(number)) for number in range(1, 30_001))
    job = ok(api.post(BATCHES, content=lines))
    eventually(lambda: api.job(job)["counts"]["rows"])
    stack.kill()

    stack.serve()
    job = api.succeeded(job)
    assert job["attempts"] > 1
    assert job["counts"] == {"rows": 30_000, "applied": 0, "pending": 29_970, "rejected": 30}
    assert [reject["line"] for reject in api.rejects(job)] == list(range(1000, 30_001, 1000))
    assert listed(api)["total_count"] == 29_970
