"""Compares what is stored with what was acknowledged, and counters with recounts."""

import json
from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import func, select

from app.annotations.models import Annotation
from app.datasets.models import Dataset, Pair, Project, Tag, TaggedPair
from app.jobs.models import UNFINISHED, Job, StoredReject
from tests.support.api import ok


@dataclass
class Verdict:
    """Each list describes what went wrong in that way."""

    lost: list = field(default_factory=list)
    applied_twice: list = field(default_factory=list)  # or stored, though never acknowledged
    stuck: list = field(default_factory=list)
    miscounted: list = field(default_factory=list)


def judge(clients, late_writes):
    verdict = Verdict(applied_twice=list(late_writes))
    with clients.cluster.stack.db.snapshot() as session:
        _jobs(verdict, session, clients.ledger, clients.owner_id)
        _pairs(verdict, session, clients)
        _annotations(verdict, session, clients)
    return verdict


def _jobs(verdict, session, ledger, owner_id):
    jobs = {job.id: job for job in session.scalars(select(Job).filter_by(owner_id=owner_id))}
    by_job = select(StoredReject.job_id, func.count()).group_by(StoredReject.job_id)
    rejects = dict(session.execute(by_job).all())
    verdict.lost += [f"job {job_id}" for job_id in ledger.counts.keys() - jobs.keys()]
    for job in jobs.values():
        told = f"job {job.id}, {job.kind}, {job.status}, {job.counts}, {job.error}"
        counts, expected = Counter(job.counts), Counter(ledger.counts.get(job.id))
        if job.id not in ledger.counts or counts - expected:
            verdict.applied_twice.append(f"{told}: expected {ledger.counts.get(job.id)}")
        elif job.status in UNFINISHED:
            verdict.stuck.append(told)
        elif expected - counts or (job.status == "succeeded") == (job.id in ledger.doomed):
            verdict.lost.append(f"{told}: expected {ledger.counts[job.id]}")
        if rejects.get(job.id, 0) != counts["rejected"]:
            verdict.miscounted.append(f"{told}: {rejects.get(job.id)} rejects are stored")


def _pairs(verdict, session, clients):
    names = dict(session.execute(select(Tag.id, Tag.name)).all())
    missing, recount = dict(clients.ledger.pairs), Counter()
    pairs = select(Pair.dataset_id, Pair.anchor, Pair.tag_ids, Pair.revision)
    pairs = (
        pairs.join_from(Pair, Dataset, Pair.dataset_id == Dataset.id)
        .join(Project, Dataset.project_id == Project.id)
        .where(Project.owner_id == clients.owner_id)
    )
    for dataset_id, anchor, tag_ids, revision in session.connection().execute(pairs):
        tags, expected = [names[tag_id] for tag_id in tag_ids], missing.pop(anchor, None)
        recount.update((dataset_id, counted) for counted in ["ready_count", *tags])
        if expected is None or revision != 1:
            verdict.applied_twice.append(f"pair {anchor!r} at revision {revision}")
        elif tags != [expected]:
            verdict.lost.append(f"the tag of pair {anchor!r}")
    verdict.lost += [f"pair {anchor!r}" for anchor in missing]

    shown = Counter()
    for dataset in ok(clients.api.get(f"{clients.api.project}/datasets"))["data"]:
        shown[dataset["id"], "ready_count"] = dataset["ready_count"]
        for name, tag in clients.api.tags(
            f"{clients.api.project}/datasets/{dataset['id']}"
        ).items():
            shown[dataset["id"], name] = tag["count"]
    _compare(verdict, "datasets and tags", shown, recount)
    indexed = session.scalar(select(func.count()).select_from(TaggedPair))
    tagged = sum(count for (_, name), count in recount.items() if name != "ready_count")
    _compare(verdict, "the index of tags", indexed, tagged)


def _annotations(verdict, session, clients):
    missing = dict(clients.ledger.annotations)
    stored = (
        session.connection()
        .execute(select(Annotation.span_id, Annotation.value).filter_by(owner_id=clients.owner_id))
        .all()
    )
    for span, value in stored:
        if span not in missing:
            verdict.applied_twice.append(f"annotation {span}")
        elif json.loads(value) != missing.pop(span):
            verdict.lost.append(f"the latest value of {span}")
    verdict.lost += [f"annotation {span}" for span in missing]
    shown = ok(clients.api.get("/api/v1/annotations"))["total_count"]
    _compare(verdict, "annotations", shown, len(stored))


def _compare(verdict, what, shown, recounted):
    if shown != recounted:
        verdict.miscounted.append(f"{what}: {shown} shown, {recounted} recounted")
