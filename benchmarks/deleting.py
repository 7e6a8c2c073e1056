"""Deleting a dataset that is killed halfway, and how long other writers wait, against an import."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from benchmarks import generator
from benchmarks.harness import timed
from tests.support.api import ok
from tests.support.servers import eventually

WRITE_PAUSE_SECONDS = 0.02


def measure(bench):
    path = generator.write_csv(bench.folder / "pairs.csv", generator.pairs(bench.rows))
    with bench.stack(lease_seconds=5) as stack:
        api = stack.client()
        dataset = api.new_dataset("big")
        with _writing(api, importing := []), path.open("rb") as file:
            api.succeeded(api.send_file(file, dataset), 3600)
        ok(api.post(f"{dataset}/archive"))

        with _writing(api, deleting := []), timed(stack) as first_half:
            job = ok(api.delete(dataset, params={"confirm": "big"}))
            eventually(lambda: api.job(job)["counts"]["pairs"] >= bench.rows / 2, 3600)
        stack.kill()
        stack.serve()
        with _writing(api, deleting):
            job = api.succeeded(job, 3600)
        assert job["counts"]["pairs"] == bench.rows
        assert not list(stack.runtime.storage.folder.glob("*/*"))
        api.new_dataset("big")
    bench.rate("deleting a dataset, first half", bench.rows / 2, first_half, "pairs")
    bench.record("attempts that it took", job["attempts"], "")
    for name, summary in {"median": statistics.median, "p99": _p99, "longest": max}.items():
        during_import, waited = summary(importing), summary(deleting)
        ratio = {"during the import": waited / during_import}
        bench.record(f"a write during it, {name} of {len(deleting)}", waited * 1000, "ms", ratio)


def _p99(seconds):
    return statistics.quantiles([*seconds, *seconds], n=100, method="inclusive")[98]


@contextmanager
def _writing(api, seconds):
    """Beside the block, spans are sent one at a time. `seconds` gets how long each took."""
    ended = Event()

    def write():
        while True:
            start = time.perf_counter()
            ok(api.post("/api/v1/spans", json={"kind": "other"}))
            seconds.append(time.perf_counter() - start)
            if ended.wait(WRITE_PAUSE_SECONDS):
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            yield
        finally:
            ended.set()
    writer.result()
