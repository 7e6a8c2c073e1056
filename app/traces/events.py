"""Recording an export's retriever spans as retrieval events.

Each project has a transaction of its own, after the spans': a busy dataset then holds up no other
request's spans. After a crash in between, the exporter sends the spans again and gets its events.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.service import SLUG_PATTERN
from app.core.errors import FeedlineError, InvalidRequest
from app.core.settings import Limits
from app.datasets.models import Dataset, Project
from app.datasets.projects import datasets_of
from app.datasets.service import DatasetArchived, lock_open_dataset
from app.db import dialect
from app.db.engine import Database
from app.searches.service import record_events
from app.traces.models import RecordedSpan
from app.traces.retrievals import Reading, Retrieval, read_event


def record(db: Database, owner_id: int, found: Sequence[Retrieval], limits: Limits) -> list[str]:
    """Gives a sentence or two about each thing that could not be recorded."""
    by_project = defaultdict[str, dict[bytes, Retrieval]](dict)
    for retrieval in found:
        by_project[retrieval.project].setdefault(retrieval.span.key, retrieval)
    datasets, problems = _default_datasets(db, owner_id, list(by_project)), list[str]()
    for project, retrievals in by_project.items():
        none = f"Spans with feedline.project {project[:64]!r} are stored, but gave no events."
        if project not in datasets:
            problems.append(f"{none} There is no such project: POST /api/v1/projects makes one.")
            continue
        try:
            problems += _record_in(db, datasets[project], retrievals, limits)
        except DatasetArchived as error:
            problems.append(f"{none} {error.message}")
    return problems


def _default_datasets(db: Database, owner_id: int, projects: Sequence[str]) -> dict[str, int]:
    if not (slugs := [slug for slug in projects if re.fullmatch(SLUG_PATTERN, slug)]):
        return {}
    with db.read() as session:
        named = Dataset.is_default & dialect.among(session, Project.slug, slugs)
        defaults = session.scalars(datasets_of(owner_id).where(named))
        return {dataset.project.slug: dataset.id for dataset in defaults}


def _record_in(
    db: Database, dataset_id: int, retrievals: Mapping[bytes, Retrieval], limits: Limits
) -> Iterator[str]:
    readings, errors = dict[bytes, Reading](), dict[bytes, FeedlineError]()
    for key, retrieval in retrievals.items():
        try:
            readings[key] = read_event(retrieval)
        except InvalidRequest as error:
            errors[key] = error
    with db.write() as session:
        errors |= _write(session, dataset_id, readings, limits)
    for key, retrieval in retrievals.items():
        if key in errors:
            yield f"{retrieval.label} is stored, but gave no event. {errors[key].message}"
        elif loss := readings[key].loss:
            yield f"{retrieval.label} gave an event with {loss}"


def _write(
    session: Session, dataset_id: int, readings: Mapping[bytes, Reading], limits: Limits
) -> dict[bytes, FeedlineError]:
    """Gives the errors, by the key of their span."""
    lock_open_dataset(session, dataset_id)
    these = dialect.among(session, RecordedSpan.span_key, list(readings))
    earlier = select(RecordedSpan.span_key).filter_by(dataset_id=dataset_id).where(these)
    recorded = set(session.connection().scalars(earlier))
    new = {key: reading.event for key, reading in readings.items() if key not in recorded}
    outcomes = zip(new, record_events(session, dataset_id, list(new.values()), limits), strict=True)
    errors = {key: outcome for key, outcome in outcomes if isinstance(outcome, FeedlineError)}
    marks = [(key, dataset_id) for key in new if key not in errors]
    dialect.bulk_insert(session, RecordedSpan, {"span_key": bytes, "dataset_id": int}, marks)
    return errors
