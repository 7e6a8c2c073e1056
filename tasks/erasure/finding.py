"""The stages of an erasure that only look: what is the person's, and what will stay."""

from collections import Counter

from sqlalchemy import select

from app.accounts.person import Person
from app.annotations import deleting as annotations
from app.datasets.models import Dataset, Project
from app.deletion.jobs import ERASURE_JOB
from app.deletion.scope import Scope
from app.jobs.run import JobRun
from app.searches import erasing as searches
from app.traces import deleting as spans
from app.versions.models import Version
from app.versions.snapshot import Snapshot

MOST_NAMED = 1000  # of pairs that stay; the result also counts them
_ANY_FLAGS = range(256)


def find_scope(run: JobRun) -> Scope:
    params = ERASURE_JOB.params_of(run.job)
    with run.runtime.db.read() as session:
        person = Person.of(session, run.job.owner_id, params.who, reviewer=params.reviewer)
        scope = Scope(person, spans.traces_of(session, person))
    find_events(run, scope)
    return scope


def find_events(run: JobRun, scope: Scope) -> None:
    """A second call reads only the events that are new."""
    db = run.runtime.db
    with db.read() as session:
        datasets = select(Dataset.id).join(Project).where(Project.owner_id == run.job.owner_id)
        dataset_ids = session.scalars(datasets.order_by(Dataset.id)).all()
    for done, dataset_id in enumerate(dataset_ids):
        events, has_more = scope.events.setdefault(dataset_id, searches.Events(dataset_id)), True
        while has_more:
            run.report("finding", done, len(dataset_ids), 0.2 * done / len(dataset_ids))
            with db.read() as session:
                has_more = events.scan_some(session, scope.has_event)
        with db.read() as session:
            events.scan_deleted(session, scope.has_event)


def survey(run: JobRun, scope: Scope, jobs: int, checkpoint: int) -> None:
    """Count what is to go, once: a later attempt would miss what this one has deleted."""
    params, counts, kept = ERASURE_JOB.params_of(run.job), Counter(jobs=jobs), []
    with run.runtime.db.snapshot() as session:
        for part in scope.traces.in_parts():
            counts["spans"] += spans.count_spans(session, part)
            counts["annotations"] += annotations.count_on(session, part)
        for slot, has_value in annotations.written_by(session, scope.person):
            counts["annotations"] += has_value and not scope.traces.hold_key(slot)
        for dataset_id, events in scope.events.items():
            pairs = searches.pairs_of(session, events)
            counts.update(events=len(events.ids), pairs=len(pairs.unsupplied))
            counts["signals"] += len(searches.signals_of(session, scope.person, events))
            kept += [{"dataset_id": dataset_id, "example_id": one} for one in pairs.kept]
            if affected := {*params.affected.get(dataset_id, ()), *pairs.ever_given}:
                params.affected[dataset_id] = sorted(affected)
    with run.step(checkpoint) as step:
        step.set_params(params)
        if run.checkpoint < checkpoint:
            step.count(**counts)
            staying = {"kept_pairs": kept[:MOST_NAMED], "kept_pair_count": len(kept)}
            step.set_result({"dry_run": params.dry_run, **staying})


def name_versions(run: JobRun) -> None:
    """After the pairs are gone, so that no version can come to hold one unnoticed."""
    affected, named = ERASURE_JOB.params_of(run.job).affected, []
    with run.runtime.db.read() as session:
        frozen = select(Version, Project.slug).join(Dataset, Dataset.id == Version.dataset_id)
        frozen = frozen.join(Project).where(Dataset.id.in_(affected), Dataset.deleted_at.is_(None))
        versions = session.execute(frozen.order_by(Version.id)).all()
    for done, (version, project) in enumerate(versions):
        wanted, held = set(affected[version.dataset_id]), 0
        for pair, _ in Snapshot(run.runtime.storage, version).pairs(_ANY_FLAGS):
            run.report("checking versions", done, len(versions), 0.8)
            held += pair["id"] in wanted
        if held:
            place = {"project": project, "dataset_id": version.dataset_id}
            named.append(place | {"version_id": version.id, "pairs": held})
    with run.step() as step:
        step.set_result({**(step.job.result or {}), "versions": named})
