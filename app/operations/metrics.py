"""What Prometheus scrapes. All of it is about the whole install, and none names an owner."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import metrics
from app.db import dialect
from app.jobs.models import UNFINISHED, Job, LiveWorker, Queue, has_status


def exposition(session: Session) -> bytes:
    return generate_latest(_Install(session))


@dataclass(frozen=True)
class _Install:
    session: Session

    def collect(self) -> Iterator[Metric]:
        yield from _queues(self.session)
        yield _workers(self.session)
        yield from metrics.read(self.session)


def _queues(session: Session) -> Iterator[Metric]:
    depth = GaugeMetricFamily(
        "feedline_jobs", "Jobs that have not ended.", labels=["queue", "status"]
    )
    age = GaugeMetricFamily(
        "feedline_oldest_job_age_seconds",
        "The time since the oldest of those was accepted, or 0.",
        labels=["queue", "status"],
    )
    now = dialect.now(session)
    for queue in Queue:
        for status in UNFINISHED:
            jobs = select(func.count(), func.min(Job.created_at)).where(has_status(status))
            count, oldest = session.execute(jobs.where(Job.queue == queue)).one()
            depth.add_metric([queue, status], count)
            age.add_metric([queue, status], max((now - (oldest or now)).total_seconds(), 0))
    yield depth
    yield age


def _workers(session: Session) -> Metric:
    workers = GaugeMetricFamily("feedline_workers", "Workers that are alive.", labels=["queue"])
    alive = session.scalars(select(LiveWorker.queue).where(LiveWorker.alive_until > dialect.Now()))
    queues = list(alive)
    for queue in Queue:
        workers.add_metric([queue], queues.count(queue))
    return workers
