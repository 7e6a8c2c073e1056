from dataclasses import replace

from flask import Response

from app.accounts.service import Caller
from app.annotations import counts, definitions, exporting, listing, service
from app.annotations.definitions import DefinitionExists, DefinitionInUse, DefinitionNotFound
from app.annotations.schemas import (
    AnnotateIn,
    AnnotationExportQuery,
    AnnotationOut,
    AnnotationQuery,
    BatchIn,
    DefinitionChange,
    DefinitionIn,
    DefinitionOut,
    RemoveIn,
    Summary,
    SummaryQuery,
)
from app.annotations.service import ParentNotFound
from app.annotations.tables import SentAnnotations
from app.core.errors import Busy
from app.db.engine import Database
from app.db.group_commit import GroupCommit
from app.http.capacity import Capacity
from app.http.pagination import CountedPage, Page, PageQuery
from app.http.routing import ANNOTATORS, Reply, RouteOptions, Router, part
from app.jobs.batches import JSON_LINES, batch_types
from app.jobs.intake import QUEUES, Accepted, Intake
from app.jobs.waiting import preferences
from app.traces.service import SpanNotFound
from app.traces.values import InvalidValue

router = Router("annotations")

DEFINITIONS = "/api/v1/annotation-definitions"
DEFINITION = f"{DEFINITIONS}/<key>"
SPAN_ANNOTATION = "/v2/traces/<path:trace_id>/spans/<path:span_id>/annotation"

_FOR_ONE_SPAN = RouteOptions(
    scopes=ANNOTATORS,
    statuses=[200, 202],
    errors=[DefinitionNotFound, SpanNotFound, ParentNotFound, InvalidValue],
)


@router.get(DEFINITIONS)
def list_definitions(db: Database, caller: Caller, query: PageQuery) -> Page[DefinitionOut]:
    """List definitions, oldest first."""
    with db.read() as session:
        found, cursor = definitions.page(session, caller.owner_id, query)
        return Page[DefinitionOut].model_validate({"data": found, "next_cursor": cursor})


@router.post(DEFINITIONS, statuses=[201, 200], errors=[DefinitionExists])
def create_definition(db: Database, caller: Caller, body: DefinitionIn) -> Reply[DefinitionOut]:
    """Define a key and the values that it takes."""
    with db.write() as session:
        definition, created = definitions.create(session, caller.owner_id, body)
        return Reply(DefinitionOut.model_validate(definition), 201 if created else 200)


@router.get(DEFINITION, errors=[DefinitionNotFound])
def get_definition(db: Database, caller: Caller, key: str) -> DefinitionOut:
    """Read a definition."""
    with db.read() as session:
        return DefinitionOut.model_validate(definitions.get(session, caller.owner_id, key))


@router.put(DEFINITION, errors=[DefinitionNotFound, DefinitionInUse])
def change_definition(
    db: Database, caller: Caller, key: str, body: DefinitionChange
) -> DefinitionOut:
    """Change a definition, unless that could orphan stored or queued values."""
    with db.write() as session:
        return DefinitionOut.model_validate(definitions.change(session, caller.owner_id, key, body))


@router.delete(DEFINITION, errors=[DefinitionNotFound, DefinitionInUse])
def delete_definition(db: Database, caller: Caller, key: str) -> None:
    """Delete a definition that no stored or queued annotation has."""
    with db.write() as session:
        definitions.delete(session, caller.owner_id, key)


@router.post(SPAN_ANNOTATION, **_FOR_ONE_SPAN)
def annotate_span(intake: Intake, trace_id: str, span_id: str, body: AnnotateIn) -> Accepted:
    """Annotate a span, or correct its evaluators.

    The request is checked, then queued, and applies whole. An annotation for a span that has not
    arrived is kept as pending, unless you send `Prefer: handling=strict`.
    """
    return _queue(intake, trace_id, span_id, body)


@router.delete(SPAN_ANNOTATION, **_FOR_ONE_SPAN)
def remove_annotations(intake: Intake, trace_id: str, span_id: str, body: RemoveIn) -> Accepted:
    """Remove one reviewer's values from a span, or everyone's."""
    return _queue(intake, trace_id, span_id, body)


@router.post(
    "/api/v1/annotation-batches", scopes=ANNOTATORS, statuses=QUEUES, accepts=batch_types(BatchIn)
)
def queue_annotation_batch(sent: SentAnnotations) -> Accepted:
    """Set or remove many annotations, as a job.

    A bad item is a reject. One for an unknown span is pending until the span arrives. The body may
    also be a CSV, Parquet or xlsx table with the columns of a `full` export.
    """
    return sent.queue()


@router.get("/api/v1/annotations")
def list_annotations(
    db: Database, caller: Caller, query: AnnotationQuery
) -> CountedPage[AnnotationOut]:
    """List annotations and corrections, the latest `occurred_at` first."""
    with db.snapshot() as session:
        return listing.list_annotations(session, caller.owner_id, query)


@router.get(
    "/api/v1/annotations/export", produces=exporting.PRODUCES, errors=[*exporting.ERRORS, Busy]
)
def export_annotations(
    db: Database, caller: Caller, capacity: Capacity, query: AnnotationExportQuery
) -> Response:
    """Download annotations, oldest first, or the training data in their corrections.

    `full` has a row for each annotation. `chat` and `preference` have one for each span, from its
    latest correction by a reviewer, or from the `source` that you name.
    """
    return capacity.download(*exporting.export(db, caller.owner_id, query))


@router.get("/api/v1/annotations/summary", errors=[DefinitionNotFound])
def summarise_annotations(db: Database, caller: Caller, query: SummaryQuery) -> Summary:
    """Count annotations by value and day, and how often each evaluator was corrected."""
    with db.snapshot() as session:
        return counts.summarise(session, caller.owner_id, query)


@router.get("/api/v1/reference-pairs", produces=[JSON_LINES], errors=[Busy])
def export_reference_pairs(db: Database, caller: Caller, capacity: Capacity) -> Response:
    """Download `input`, `original` and `corrected` for each annotation of the type `correction`."""
    lines = exporting.reference_pairs(db, caller.owner_id)
    return capacity.download(lines, "reference-pairs.jsonl", JSON_LINES)


def _queue(intake: Intake, trace_id: str, span_id: str, body: AnnotateIn | RemoveIn) -> Accepted:
    strict = preferences().get("handling") == "strict"
    # orq.ai's SDKs take any success but 200 for an error.
    intake = replace(intake, commits=part(GroupCommit), accepted_status=200)
    return intake.queue(service.plan_request(intake.caller, trace_id, span_id, body, strict=strict))
