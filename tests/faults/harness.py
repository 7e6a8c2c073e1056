"""One seeded run: clients at work, a row of faults, and then the verdict.

The seed fixes the faults, their order and the data. Where each one lands is up to the scheduler.
"""

import random
import time
from functools import partial
from typing import NamedTuple

import psutil
from sqlalchemy import select

from app.jobs.models import Job, Status
from tests.faults import neighbours as neighbours  # it adds its faults to the lists
from tests.faults.clients import Clients
from tests.faults.faults import EVERYWHERE, WITH_SERVERS
from tests.faults.patience import patiently
from tests.faults.verdict import judge


class Victim(NamedTuple):
    job: Job
    child: psutil.Process  # which runs the job
    worker: psutil.Process  # its parent
    pool: list  # all of that one's children
    host: str


def faults_for(cluster):
    return EVERYWHERE if cluster.embedded else EVERYWHERE + WITH_SERVERS


class Run:
    def __init__(self, cluster, seed, longest_outage=1):
        self.cluster, self.clients = cluster, Clients(cluster, seed)
        self.chance, self._longest_outage = random.Random(seed), longest_outage
        self.late_writes = []  # by attempts that had lost their jobs
        self.resumptions = []  # seconds from a worker's death to the job's next attempt
        self.feedback_delays = []  # seconds until each could be read, beside a rude neighbour
        self.submissions = []  # seconds that each took while Redis was away

    def suffer(self, faults):
        with self.clients:
            for fault in faults:
                fault(self)
                self.cluster.mend()
                self.clients.raise_any_failure()
        self._let_jobs_end()
        return judge(self.clients, self.late_writes)

    def victim(self):
        """A job at any point from its claim to its last step, and the processes around it."""

        def pick():
            self.clients.raise_any_failure()
            self.clients.import_wanted.set()
            if any(job.queue == "bulk" for job, _ in self.cluster.running()):
                time.sleep(self.chance.uniform(0, 0.3))
                for job, child in self.chance.sample(now := self.cluster.running(), len(now)):
                    host, worker = self.cluster.host_of(child), child.parent()
                    return host and worker and Victim(job, child, worker, worker.children(), host)
            return None

        return patiently(pick, ignoring=psutil.NoSuchProcess)

    def has_moved_on(self, job):
        now = self.cluster.job(job.id)
        return now.attempts > job.attempts or now.finished_at

    def await_resumption(self, job):
        death = time.monotonic()
        patiently(lambda: self.has_moved_on(job))
        if self.cluster.job(job.id).attempts > job.attempts:
            self.resumptions.append(time.monotonic() - death)

    def submit_without_redis(self):
        """Five times a second, for as long as the outage lasts."""
        for number in range(self.chance.randint(5, self._longest_outage * 5)):
            start = time.monotonic()
            self.clients.annotate(f"outage{len(self.submissions)}", str(number))
            self.submissions.append(time.monotonic() - start)
            time.sleep(0.2)

    def time_feedback(self):
        start, span = time.monotonic(), f"timed{len(self.feedback_delays)}"
        self.clients.annotate(span, "read me")
        listed = partial(
            self.clients.send,
            "GET",
            "/api/v1/annotations",
            params={"span_id": span, "trace_id": "t"},
        )
        patiently(lambda: listed()["data"])
        self.feedback_delays.append(time.monotonic() - start)

    def _let_jobs_end(self):
        """Until none is left, or one stays unfinished for as long as a client would wait."""
        open_jobs = select(Job.id).filter_by(owner_id=self.clients.owner_id).order_by(Job.id)
        open_jobs = open_jobs.where(Job.status != Status.SUCCEEDED)
        with self.cluster.stack.db.read() as session:
            ids = session.scalars(open_jobs).all()
        for job_id in ids:
            if not self.clients.follow(job_id)["finished_at"]:
                return
