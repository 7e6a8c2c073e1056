"""Faults that are only another owner's clients: stalled, huge and greedy ones.

While each lasts, the well-behaved owner's feedback is timed until it can be read.
"""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tests.faults.faults import EVERYWHERE, fault
from tests.support import rude
from tests.support.feedback import BATCHES, define


@fault(EVERYWHERE)
def stalled_clients(run):
    with _neighbour(run) as api, ExitStack() as connections:
        fields = f"Host: feedline\r\nAuthorization: Bearer {api.key}\r\n"
        starts = [
            "GET /healthz HTTP/1.1\r\nHo",
            "GET /docs/swagger/swagger_bundle.js HTTP/1.1\r\nHost: feedline\r\n\r\n",
            f"POST {BATCHES} HTTP/1.1\r\n{fields}Content-Length: 9999\r\n\r\n{{",
            f"POST /v1/traces HTTP/1.1\r\n{fields}Content-Length: 9999\r\n\r\n{{",
            f"POST {api.dataset}/imports HTTP/1.1\r\n{fields}Content-Length: 9999\r\n\r\na",
        ]
        for url, start, _ in itertools.product(run.cluster.urls, starts, range(40)):
            connections.enter_context(run.cluster.connect(url)).sendall(start.encode())
        for _ in range(5):
            run.time_feedback()


@fault(EVERYWHERE)
def huge_requests(run):
    requests = run.chance.sample(list(rude.huge_requests().values()), 4)
    with _neighbour(run) as api:
        _meanwhile(run, [lambda one=one: api.post(one[0], content=one[1]) for one in requests])


@fault(EVERYWHERE)
def greedy_owner(run):
    rows = "anchor,positive\n" + "".join(f"greedy {n},p\n" for n in range(20_000))
    path, body = "/v2/traces/t/spans/s/annotation", {"annotations": [{"key": "rating", "value": 1}]}
    with _neighbour(run) as api:
        define(api, "rating")
        datasets = [api.dataset, api.new_dataset("second")]
        imports = [lambda n=n: api.send_file(rows, datasets[n % 2]) for n in range(6)]
        batches = [lambda: api.post(BATCHES, content=rude.ratings(10_000))] * 4
        _meanwhile(run, imports + batches + [lambda: api.post(path, json=body)] * 300)


@contextmanager
def _neighbour(run):
    """Its unfinished jobs are cancelled afterwards, to leave the next fault a quiet start."""
    api = run.cluster.stack.client()
    yield api
    for status in ("queued", "running"):
        for job in api.everything("/api/v1/jobs", status=status):
            api.post(f"/api/v1/jobs/{job['id']}/cancel")


def _meanwhile(run, requests):
    with ThreadPoolExecutor(32) as clients:
        answers = [clients.submit(request) for request in requests]
        while not all(answer.done() for answer in answers):
            run.time_feedback()
            time.sleep(0.1)
    assert max(answer.result().status_code for answer in answers) < 500
    for _ in range(3):  # while the workers are at what was accepted
        run.time_feedback()
