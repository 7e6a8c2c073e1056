"""Catches a write by an attempt that has lost its job, even one that leaves the counts right."""

import time

from sqlalchemy import select

from app.db.dialect import Now
from app.jobs.models import Job
from tests.faults.cluster import signal_all


def late_writes(cluster, job, frozen):
    """Hold the next attempt still and wake the `frozen` one: nobody may then change the job."""
    while successors := _successors(cluster, job):
        signal_all(successors, "suspend")
        try:
            before, _ = _row(cluster, job)
            if before and before.lease_until and _successors(cluster, job) == successors:
                signal_all(frozen, "resume")
                return _changes(cluster, job, before)
        finally:
            signal_all(successors, "resume")
        time.sleep(0.01)
    return []


def _successors(cluster, job):
    running = cluster.running()
    return [child for one, child in running if one.id == job.id and one.attempts > job.attempts]


def _changes(cluster, job, before):
    time.sleep(cluster.lease / 3)
    after, now = _row(cluster, job)
    if after and after != before and now < before.lease_until:
        return [f"attempt {job.attempts} changed job {job.id} from {before} to {after}"]
    return []


def _row(cluster, job):
    """None in the middle of a step, and the database's time."""
    row = select(Job.status, Job.attempts, Job.failures, Job.checkpoint, Job.lease_until)
    unlocked = row.filter_by(id=job.id).with_for_update(read=True, skip_locked=True)
    with cluster.stack.db.read() as session:
        return session.execute(unlocked).first(), session.scalar(select(Now()))
