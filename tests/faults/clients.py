"""Clients that keep sending while faults strike, and write down what was acknowledged."""

import itertools
import random
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx

from app.accounts.service import find_caller
from tests.faults.patience import PATIENCE_SECONDS
from tests.support.api import ok
from tests.support.feedback import BATCHES, as_lines, define, item

IMPORT_ROWS = 17_000  # three steps


@dataclass
class Ledger:
    """What must be stored in the end, worked out without asking Feedline."""

    counts: dict = field(default_factory=dict)  # by job id; None for a job that reports none
    pairs: dict = field(default_factory=dict)  # the tag of each, by anchor
    annotations: dict = field(default_factory=dict)  # the value, by span
    doomed: set = field(default_factory=set)  # the ids of jobs that must fail
    retried: Counter = field(default_factory=Counter)


class Clients:
    def __init__(self, cluster, seed):
        self.cluster, self.ledger, self._seed = cluster, Ledger(), seed
        self.api = cluster.stack.client()
        self.imported, self.promoted = self.api.dataset, self.api.new_dataset("Promoted")
        self.spare = self.api.new_dataset("Spare")  # in which nothing may ever be stored
        with cluster.stack.db.read() as session:
            self.owner_id = find_caller(session, self.api.key).owner_id
        define(self.api, "note")
        self.import_wanted, self._stopped = threading.Event(), threading.Event()
        self._turns, self._fractions = itertools.count(), {}

    def __enter__(self):
        loops = [self._import, self._promote, self._annotate, self._annotate_in_batches]
        self._threads = ThreadPoolExecutor(len(loops))
        self._loops = [self._threads.submit(self._repeat, step) for step in loops]
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._threads.shutdown()
        self.raise_any_failure()

    def raise_any_failure(self):
        for loop in self._loops:
            if loop.done():
                loop.result()

    def send(self, method, path, headers=None, **request):
        """As a careful client does: to each API in turn, under one key, until it is answered."""
        headers = {"Idempotency-Key": uuid.uuid4().hex, **(headers or {})}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            url = self.cluster.urls[next(self._turns) % len(self.cluster.urls)]
            try:
                answer = self.api.request(method, url + path, headers=headers, **request)
                if answer.status_code not in (429, 503):
                    return ok(answer)
                assert "Retry-After" in answer.headers
            except httpx.TransportError:
                pass
            time.sleep(0.1)
        raise AssertionError(f"{method} {path} got no answer in {PATIENCE_SECONDS} s")

    def follow(self, job_id):
        """The job once it has ended, or as it is when patience has. One that gave up is retried."""
        path, deadline = f"/api/v1/jobs/{job_id}", time.monotonic() + PATIENCE_SECONDS
        while True:
            job = self.send("GET", path, {"Prefer": "wait=1"})
            fraction = job["progress"]["fraction"]
            assert fraction >= self._fractions.get(job_id, 0), f"progress went back: {job}"
            self._fractions[job_id] = fraction
            gave_up = job["error"] and job["error"]["error"] == "job_failed"
            if gave_up and job_id not in self.ledger.doomed:
                self.ledger.retried[job_id] += 1
                self.send("POST", f"{path}/retry")
            elif job["finished_at"] or time.monotonic() > deadline:
                return job
            time.sleep(0.1)

    def annotate(self, span, value):
        path, body = f"/v2/traces/t/spans/{span}/annotation", [{"key": "note", "value": value}]
        job = self.send("POST", path, {"Prefer": "handling=lenient"}, json={"annotations": body})
        self.ledger.counts[job["id"]] = {"rows": 1, "pending": 1}
        self.ledger.annotations[span] = value

    def _repeat(self, step):
        chance = random.Random(f"{self._seed} {step.__name__}")
        for number in itertools.count():
            if self._stopped.is_set():
                return
            step(number, chance)

    def _import(self, number, chance):
        """One for each fault. Half of a file repeats the last one, and some rows are bad."""
        while not self.import_wanted.wait(0.1):
            if self._stopped.is_set():
                return
        start = number * IMPORT_ROWS // 2
        anchors = [f"q{n}" for n in range(start, start + IMPORT_ROWS)]
        good = {anchor for anchor in anchors if chance.random() > 0.01}
        rows = "".join(f"{anchor},{'p' if anchor in good else ''}\n" for anchor in anchors)
        file = {"content": f"anchor,positive\n{rows}", "params": {"tag": "imported"}}
        job = self.send("POST", f"{self.imported}/imports", **file)
        created = sum(anchor not in self.ledger.pairs for anchor in good)
        self.ledger.counts[job["id"]] = {
            "rows": IMPORT_ROWS,
            "created": created,
            "duplicates": len(good) - created,
            "rejected": IMPORT_ROWS - len(good),
        }
        self.ledger.pairs.update(dict.fromkeys(good, "imported"))
        self.import_wanted.clear()
        self.follow(job["id"])

    def _promote(self, number, chance):
        queries = [f"search {number} {n}" for n in range(chance.choice([1, 5, 50]))]
        items = [
            {
                "event_id": query,
                "query": query,
                "results": [{"rank": 1, "text": "p"}],
                "review": {"judgments": [{"rank": 1, "relevant": True}]},
            }
            for query in queries
        ]
        job = self.send("POST", f"{self.promoted}/promotions", json={"items": items})
        self.ledger.counts[job["id"]] = {"rows": len(items), "applied": len(items)}
        self.ledger.pairs.update(dict.fromkeys(queries, "retrieval_feedback"))
        self.follow(job["id"])
        self._stopped.wait(chance.uniform(0.1, 0.7))

    def _annotate(self, number, chance):
        """Spans come up again, so a write that came late or twice would leave an older value."""
        self.annotate(f"one{chance.randrange(number // 2 + 1)}", f"value {number}")
        self._stopped.wait(chance.choice([0, 0, 0, 1]))

    def _annotate_in_batches(self, number, chance):
        """The larger are stored as files, and take more than one step."""
        size = chance.choices([20, 2500], [7, 1])[0]
        values = {f"batch{number}-{n}": f"{n:<150}." for n in range(size)}
        items = [item(value, span_id=span, key="note") for span, value in values.items()]
        job = self.send("POST", BATCHES, content=as_lines([*items, item(0, key="unknown")]))
        self.ledger.counts[job["id"]] = {"rows": size + 1, "pending": size, "rejected": 1}
        self.ledger.annotations.update(values)
        self.follow(job["id"])
        self._stopped.wait(chance.uniform(0.2, 1))
