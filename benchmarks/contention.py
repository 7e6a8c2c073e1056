"""An import with other work beside it: feedback, and clients that poll."""

import http.client
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from threading import Event

from benchmarks import generator
from benchmarks.harness import timed
from benchmarks.imports import import_file, into_empty, median
from tests.support.api import ok
from tests.support.feedback import DEFINITIONS

POLLERS = 100
RATERS = 4
RATING_PAUSE_SECONDS = 0.2


def measure(bench):
    path = generator.write_csv(bench.folder / "pairs.csv", generator.pairs(bench.rows))
    times = 3 if bench.rows <= 200_000 else 1
    alone = median(lambda: into_empty(bench, path, bench.rows), times)
    rate = bench.rate("import, alone", bench.rows, alone)
    polled = median(lambda: _polled(bench, path), times)
    bench.rate(f"import, polled by {POLLERS} clients once a second", bench.rows, polled, alone=rate)

    with bench.stack() as stack:
        api, samples = stack.client(), []
        ok(api.post(DEFINITIONS, json={"key": "good", "title": "Good", "type": "boolean"}))
        span = ok(api.post("/api/v1/spans", json={"kind": "responses"}))["telemetry"]
        with _beside(partial(_rate, api, span, samples), RATERS):
            assert import_file(api, path)["counts"]["created"] == bench.rows
    for name, seconds in zip(("accepted", "readable"), zip(*samples, strict=True), strict=True):
        p99 = statistics.quantiles([*seconds, *seconds], n=100, method="inclusive")[98]
        bench.record(f"feedback during it, {name}, p99 of {len(seconds)}", p99 * 1000, "ms")


@contextmanager
def _beside(client, count):
    ended = Event()
    with ThreadPoolExecutor(count) as pool:
        running = [pool.submit(client, number, ended) for number in range(count)]
        try:
            yield
        finally:
            ended.set()
    for one in running:
        one.result()


def _polled(bench, path):
    with bench.stack() as stack:
        api = stack.client()
        first = api.succeeded(api.send_file("anchor,positive\nwarm,up\n", api.new_dataset("first")))
        with _beside(partial(_poll, api, first["id"] + 1), POLLERS):
            time.sleep(1)
            with timed(stack) as timing:
                job = import_file(api, path)
    assert (job["id"], job["counts"]["created"]) == (first["id"] + 1, bench.rows)
    return timing


def _poll(api, job_id, number, ended):
    """With `http.client`, which leaves most of the processor to the server."""
    due = time.monotonic() + number / POLLERS
    with closing(http.client.HTTPConnection(api.base_url.host, api.base_url.port)) as client:
        while not ended.wait(due - time.monotonic()):
            client.request(
                "GET", f"/api/v1/jobs/{job_id}", headers={"Authorization": f"Bearer {api.key}"}
            )
            response = client.getresponse()
            assert response.read() and response.status in (200, 404)
            due += 1


def _rate(api, span, samples, number, ended):
    path = "/v2/traces/{trace_id}/spans/{span_id}/annotation".format(**span)
    while True:
        sender = {"identity_id": f"user-{number}-{len(samples)}"}
        body = {"annotations": [{"key": "good", "value": True}], "metadata": sender}
        start = time.perf_counter()
        job = ok(api.post(path, json=body))
        accepted = time.perf_counter() - start
        api.succeeded(job)
        samples.append((accepted, time.perf_counter() - start))
        if ended.wait(RATING_PAUSE_SECONDS):
            return
