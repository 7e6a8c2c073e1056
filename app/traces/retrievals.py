"""Records retriever spans as retrieval events.

Each project has a transaction of its own, after the spans': a busy dataset then holds up no other
request's spans. After a crash in between, the exporter sends the spans again and gets its events.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.service import SLUG_PATTERN
from app.core.errors import FeedlineError, InvalidRequest
from app.core.settings import Limits
from app.datasets.models import Dataset, Project
from app.datasets.service import DatasetArchived, datasets_of, lock_open_dataset
from app.db import dialect
from app.db.engine import Database
from app.searches.schemas import MAX_RESULTS, EventIn
from app.searches.service import record_events
from app.traces import conventions
from app.traces.conventions import DOCUMENT_LIST, Attributes
from app.traces.messages import documents_in, query_in
from app.traces.models import RecordedSpan
from app.traces.problems import Problems
from app.traces.schemas import as_json
from app.traces.service import NewSpan

_MODELS = ("embedding.model_name", "gen_ai.request.model")
_NO_TEXT = (None, "", "__REDACTED__")  # the last is OpenInference's mark for a hidden value
_LET_THROUGH = "Let the instrumentation record content"
_RAISE_LIMIT = "The SDK dropped some of its attributes. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"


class Retrieval(NamedTuple):
    """A retriever span whose resource names a project."""

    project: str
    span: NewSpan
    attributes: Attributes
    is_whole: bool  # the SDK dropped none of its attributes

    @property
    def is_search(self) -> bool:
        """Past its limit on attributes, an SDK may keep the documents and drop the kind."""
        return self.span.kind == "retrieval" or (
            not self.is_whole and any(name.startswith(DOCUMENT_LIST) for name in self.attributes)
        )

    @property
    def label(self) -> str:
        return f"The span {self.span.span_id} ({(self.span.name or '')[:50]!r})"


class SpanEvent(NamedTuple):
    event: EventIn
    loss: str | None  # what of the span is not in the event


def record(
    db: Database, owner_id: int, found: Sequence[Retrieval], problems: Problems, limits: Limits
) -> None:
    by_project = defaultdict[str, dict[bytes, Retrieval]](dict)
    for retrieval in found:
        by_project[retrieval.project].setdefault(retrieval.span.key, retrieval)
    datasets = _default_datasets(db, owner_id, list(by_project))
    for project, retrievals in by_project.items():
        none = f"Spans with feedline.project {project[:64]!r} are stored, but gave no events."
        if project not in datasets:
            fix = "There is no such project. Correct the name, or create the project."
            problems.note("unknown_project", f"{none} {fix}", len(retrievals))
            continue
        try:
            _record_in(db, datasets[project], retrievals, problems, limits)
        except DatasetArchived as error:
            problems.note("dataset_archived", f"{none} {error.message}", len(retrievals))


def _default_datasets(db: Database, owner_id: int, projects: Sequence[str]) -> dict[str, int]:
    if not (slugs := [slug for slug in projects if re.fullmatch(SLUG_PATTERN, slug)]):
        return {}
    with db.read() as session:
        named = Dataset.is_default & dialect.among(session, Project.slug, slugs)
        defaults = session.scalars(datasets_of(owner_id).where(named))
        return {dataset.project.slug: dataset.id for dataset in defaults}


def _record_in(
    db: Database,
    dataset_id: int,
    retrievals: Mapping[bytes, Retrieval],
    problems: Problems,
    limits: Limits,
) -> None:
    events, errors = dict[bytes, SpanEvent](), dict[bytes, FeedlineError]()
    for key, retrieval in retrievals.items():
        try:
            events[key] = _read_event(retrieval)
        except InvalidRequest as error:
            errors[key] = error
    with db.write() as session:
        errors |= _write(session, dataset_id, events, limits)
    for key, retrieval in retrievals.items():
        if key in errors:
            told = f"{retrieval.label} is stored, but gave no event. {errors[key].message}"
            problems.note("no_event", told)
        elif loss := events[key].loss:
            problems.note("partial_event", f"{retrieval.label} gave an event with {loss}")


def _write(
    session: Session, dataset_id: int, events: Mapping[bytes, SpanEvent], limits: Limits
) -> dict[bytes, FeedlineError]:
    """Returns the errors, by the key of their span."""
    lock_open_dataset(session, dataset_id)
    these = dialect.among(session, RecordedSpan.span_key, list(events))
    earlier = select(RecordedSpan.span_key).filter_by(dataset_id=dataset_id).where(these)
    recorded = set(session.connection().scalars(earlier))
    new = {key: read.event for key, read in events.items() if key not in recorded}
    outcomes = zip(new, record_events(session, dataset_id, list(new.values()), limits), strict=True)
    errors = {key: outcome for key, outcome in outcomes if isinstance(outcome, FeedlineError)}
    rows = [(key, dataset_id) for key in new if key not in errors]
    dialect.bulk_insert(session, RecordedSpan, {"span_key": bytes, "dataset_id": int}, rows)
    return errors


def _read_event(retrieval: Retrieval) -> SpanEvent:
    """Raises `InvalidRequest` if there is nothing to review."""
    attributes, span = retrieval.attributes, retrieval.span
    fix = _LET_THROUGH if retrieval.is_whole else _RAISE_LIMIT
    query, documents = query_in(conventions.input_of(attributes)), _documents(retrieval)
    if not _is_text(query):
        raise InvalidRequest(f"It has no query. {fix}.")
    if documents is None:
        raise InvalidRequest(f"Its documents were not recorded, or were cut short. {fix}.")
    results = [_result(*one) for one in documents.items() if _is_text(one[1].get("content"))]
    if documents and not results:
        raise InvalidRequest(
            f"None of its documents has a text. {fix}, or record each one's document.content."
        )
    event = {
        "event_id": f"{span.trace_id}-{span.span_id}",
        "query": query,
        "results": results[:MAX_RESULTS],
        "model": next((str(attributes[n])[:256] for n in _MODELS if attributes.get(n)), None),
        "trace_id": span.trace_id,
        "span_id": span.span_id,
    }
    loss = _loss(len(results), max(documents, default=-1) + 1, retrieval.is_whole)
    try:
        return SpanEvent(EventIn.model_validate_json(as_json(event)), loss)
    except ValidationError as error:
        raise InvalidRequest.from_validation(error) from None


def _documents(retrieval: Retrieval) -> dict[int, Attributes] | None:
    """None if the span does not say what was found."""
    output = conventions.output_of(retrieval.attributes)
    if (
        output is None
        and retrieval.is_whole
        and "gen_ai.operation.name" not in retrieval.attributes
    ):
        return {}  # OpenInference spreads the list over attributes, so an empty one leaves none
    return documents_in(output, retrieval.attributes)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value.strip() not in _NO_TEXT


def _result(index: int, document: Attributes) -> dict[str, Any]:
    rest = {name: value for name, value in document.items() if name != "content"}
    if "metadata" in rest:
        rest["metadata"] = conventions.parsed(rest["metadata"])
    return {"rank": index + 1, "text": document["content"], "metadata": rest or None}


def _loss(with_text: int, retrieved: int, is_whole: bool) -> str | None:
    if with_text > MAX_RESULTS:
        return f"only its first {MAX_RESULTS} documents, which is the limit."
    if not is_whole:
        return f"{with_text} documents, which may not be all. {_RAISE_LIMIT}."
    if with_text < retrieved:
        return f"only the {with_text} of its {retrieved:,} documents that have content."
    return None
