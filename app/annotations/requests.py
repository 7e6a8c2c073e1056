"""A request to annotate one span: checked at the door, queued, and applied whole by a worker."""

from collections.abc import Sequence

from pydantic import ValidationError
from sqlalchemy.orm import Session

from app.annotations import writing
from app.annotations.checking import Checker, Write
from app.annotations.definitions import REQUEST_JOB, RequestParams
from app.annotations.schemas import AnnotateIn, Item, RemoveIn
from app.core.errors import FeedlineError, InvalidRequest
from app.db.tables import Json
from app.jobs.intake import Planner
from app.jobs.kinds import JobPlan
from app.jobs.run import Step
from app.traces import ids
from app.traces import service as spans
from app.traces.instants import to_micros

_OR_BE_LENIENT = (
    "Send the span first, or add the header 'Prefer: handling=lenient' "
    "to keep an annotation as pending until the span arrives, or to remove a pending one."
)


def planner(
    owner_id: int, trace_id: str, span_id: str, sent: AnnotateIn | RemoveIn, *, lenient: bool
) -> Planner:
    """Only what needs the database waits for the transaction, as SQLite has one writer."""
    identity_id = sent.metadata and sent.metadata.identity_id
    params = RequestParams(
        shared={"trace_id": trace_id, "span_id": span_id, "identity_id": identity_id},
        entries=_entries(sent),
        all_reviewers=isinstance(sent, RemoveIn) and sent.all_reviewers,
    )
    planned = REQUEST_JOB.plan(params)
    items = _items(params)

    def plan(session: Session) -> JobPlan:
        if not lenient and not spans.exists(session, ids.span_key(owner_id, trace_id, span_id)):
            raise spans.SpanNotFound.at(trace_id, span_id, _OR_BE_LENIENT)
        checker = Checker(session, owner_id, items)
        for item in items:
            checker.value_of(item)
        return planned

    return plan


def apply(session: Session, owner_id: int, steps: Sequence[Step]) -> None:
    """Each job's entries are applied together, or it fails alone."""
    checked = _check_again(session, owner_id, steps)
    writes = []
    for step, job_writes in checked:
        if step.job.params["all_reviewers"]:
            for removal in job_writes:
                writing.clear(session, owner_id, removal)
        else:
            writes += job_writes
    waiting = writing.apply(session, owner_id, writes)
    for step, job_writes in checked:
        rows, pending = len(job_writes), sum(write.slot in waiting for write in job_writes)
        step.count(rows=rows, applied=rows - pending, pending=pending)
        step.progress("writing", rows, rows, 1)


def _check_again(
    session: Session, owner_id: int, steps: Sequence[Step]
) -> list[tuple[Step, list[Write]]]:
    requests = [(step, _items(REQUEST_JOB.params_of(step.job))) for step in steps]
    checker = Checker(session, owner_id, [item for _, items in requests for item in items])
    checked = []
    for step, items in requests:
        accepted = to_micros(step.job.created_at), step.job.id
        try:
            checked.append(
                (step, [checker.write_of(it, *accepted, n) for n, it in enumerate(items)])
            )
        except FeedlineError as error:
            step.fail(error)
    return checked


def _entries(sent: AnnotateIn | RemoveIn) -> list[Json]:
    if isinstance(sent, AnnotateIn):
        return [entry.model_dump(exclude_none=True) for entry in sent.annotations]
    keys = [{"key": key} for key in sent.keys or ()]
    parents = [{"parent_annotation_id": parent} for parent in sent.parent_annotation_ids or ()]
    return [subject | {"remove": True} for subject in keys + parents]


def _items(params: RequestParams) -> list[Item]:
    try:
        return [Item.model_validate(entry | params.shared) for entry in params.entries]
    except ValidationError as error:
        raise InvalidRequest.from_validation(error) from None
