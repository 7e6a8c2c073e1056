"""The third phase: make the audit tags say what was found. Doing it again changes nothing."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.audits.checks import Found
from app.audits.phases import progress
from app.audits.schemas import Finding
from app.audits.sketches import Sketches, short_digest
from app.datasets.models import Dataset, Pair, TaggedPair
from app.datasets.service import lock_open_dataset
from app.datasets.tags import MAX_TAGS_ON_PAIR, ensure_tags
from app.datasets.writer import Retag, retag
from app.db.dialect import among
from app.jobs.run import JobRun, Step

STEP_ROWS = 2000

Flags = NDArray[np.bool_]  # a row for each pair, and a column for each finding


def ensure_audit_tags(session: Session, dataset_id: int) -> list[int]:
    """The id of each finding's tag. It locks the dataset too.

    All are made, so that a script can always exclude them.
    """
    project_id = session.get_one(Dataset, dataset_id).project_id
    tag_ids = ensure_tags(session, project_id, [finding.value for finding in Finding])
    lock_open_dataset(session, dataset_id)
    return list(tag_ids.values())


def apply_tags(run: JobRun, sketches: Sketches, found: dict[Finding, Found]) -> list[int]:
    """Gives the ids of the pairs that had no room."""
    wanted = np.zeros((len(sketches), len(Finding)), bool)
    for column, finding in enumerate(Finding):
        wanted[found[finding].rows, column] = True
    changing = np.flatnonzero((wanted != _present_flags(run, sketches)).any(axis=1))
    no_room: list[int] = []
    for start in range(0, len(changing), STEP_ROWS):
        rows = changing[start : start + STEP_ROWS]
        with run.step(run.checkpoint + 1) as step:
            no_room += _retag(step, run.dataset_id, sketches[rows], wanted[rows])
            step.progress(*progress("tagging", start + len(rows), len(changing)))
    return no_room


def _present_flags(run: JobRun, sketches: Sketches) -> Flags:
    with run.step() as step:
        tag_ids = ensure_audit_tags(step.session, run.dataset_id)
    tagged = select(TaggedPair.pair_id).filter_by(dataset_id=run.dataset_id)
    with run.runtime.db.read() as session:
        of_tags = (session.connection().scalars(tagged.filter_by(tag_id=t)) for t in tag_ids)
        columns = [np.isin(sketches["id"], np.fromiter(ids, np.int64)) for ids in of_tags]
    return np.stack(columns, axis=1)


def _retag(step: Step, dataset_id: int, sketches: Sketches, wanted: Flags) -> list[int]:
    audit_tags, ids = ensure_audit_tags(step.session, dataset_id), sketches["id"].tolist()
    seen = dict(
        zip(ids, zip(sketches["digest"].tolist(), wanted.tolist(), strict=True), strict=True)
    )
    pairs = select(Pair.id, Pair.key, Pair.tag_ids).filter_by(dataset_id=dataset_id)
    pairs = pairs.where(among(step.session, Pair.id, ids))
    changes, no_room = [], []
    for pair_id, key, old in step.session.connection().execute(pairs).all():
        digest_seen, flags = seen[pair_id]
        if short_digest(key) != digest_seen:  # edited since, so the findings are not about it
            continue
        due = [tag for tag, flag in zip(audit_tags, flags, strict=True) if flag]
        new = [tag for tag in old if tag in due or tag not in audit_tags]
        new += [tag for tag in due if tag not in old]
        if len(new) > MAX_TAGS_ON_PAIR:
            no_room.append(pair_id)
        changes.append(Retag(pair_id, old, tuple(sorted(new[:MAX_TAGS_ON_PAIR]))))
    retag(step.session, dataset_id, changes)
    step.count(
        tagged=sum(not set(new) <= set(old) for _, old, new in changes),
        cleared=sum(not set(old) <= set(new) for _, old, new in changes),
    )
    return sorted(no_room)
