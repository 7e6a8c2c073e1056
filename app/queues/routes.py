"""orq.ai's SDKs accept one status for each call, so creating a queue or its items is 200."""

import orjson
from flask import Response
from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.annotations import definitions, exporting
from app.annotations.definitions import DefinitionNotFound
from app.annotations.schemas import AnnotationExportQuery, Reviewer
from app.core.errors import Busy
from app.db.engine import Database
from app.http.capacity import Capacity
from app.http.routing import REVIEWERS, RouteOptions, Router
from app.jobs.intake import QUEUES, Accepted, Intake
from app.jobs.kinds import JobPlan
from app.queues import progress, service, turns
from app.queues.schemas import (
    AddItemsIn,
    FillIn,
    HeldItem,
    ItemQuery,
    Items,
    ListedItem,
    ListOut,
    QueueChange,
    QueueIn,
    QueueOut,
    QueueProgress,
    QueueQuery,
    RemoveItemsIn,
)
from app.queues.service import FILL_JOB, FillParams, ItemNotFound, QueueNotFound
from app.queues.turns import ItemTaken, QueueReviewer, ReviewerRequired
from app.traces import details
from app.traces.details import SpanDetail
from app.traces.feedback import Feedback
from app.traces.service import SpanNotFound

router = Router("annotation queues")

ALL = "/v2/annotation-queues"
QUEUE = f"{ALL}/<id:queue_id>"
ITEM = f"{QUEUE}/items/<id:item_id>"

_TURN = RouteOptions(
    scopes=REVIEWERS, errors=[QueueNotFound, ItemNotFound, ReviewerRequired, ItemTaken]
)


@router.get(ALL)
def list_queues(db: Database, caller: Caller, query: QueueQuery) -> ListOut[QueueOut]:
    """List annotation queues, newest first."""
    with db.snapshot() as session:
        return service.list_queues(session, caller, query)


@router.post(ALL, errors=[DefinitionNotFound])
def create_queue(db: Database, caller: Caller, body: QueueIn) -> QueueOut:
    """Make an annotation queue."""
    with db.write() as session:
        return service.describe(session, caller, service.create(session, caller, body))


@router.get(QUEUE, errors=[QueueNotFound])
def get_queue(db: Database, caller: Caller, queue_id: int) -> QueueOut:
    """Read an annotation queue."""
    with db.snapshot() as session:
        return service.describe(session, caller, service.get(session, caller.owner_id, queue_id))


@router.patch(QUEUE, errors=[QueueNotFound, DefinitionNotFound])
def change_queue(db: Database, caller: Caller, queue_id: int, body: QueueChange) -> QueueOut:
    """Change a queue. Asking for more reviewers opens its finished items again."""
    with db.write() as session:
        queue = service.lock(session, caller.owner_id, queue_id)
        service.change(session, caller, queue, body)
        return service.describe(session, caller, queue)


@router.delete(QUEUE, errors=[QueueNotFound])
def delete_queue(db: Database, caller: Caller, queue_id: int) -> None:
    """Delete a queue. Its spans and their annotations stay."""
    clear_queue(db, caller, queue_id)
    with db.write() as session:
        session.delete(service.lock(session, caller.owner_id, queue_id))


@router.delete(f"{QUEUE}/clear", errors=[QueueNotFound])
def clear_queue(db: Database, caller: Caller, queue_id: int) -> None:
    """Remove all of a queue's items. Their spans and annotations stay."""
    while True:
        with db.write() as session:
            if service.clear_some(session, service.lock(session, caller.owner_id, queue_id)):
                return


@router.get(f"{QUEUE}/items", errors=[QueueNotFound])
def list_items(
    db: Database, caller: Caller, queue_id: int, query: ItemQuery
) -> ListOut[ListedItem]:
    """List a queue's items, in the order in which they are handed out."""
    with db.snapshot() as session:
        queue = service.get(session, caller.owner_id, queue_id)
        return service.list_items(session, caller, queue, query)


@router.post(f"{QUEUE}/items", errors=[QueueNotFound, SpanNotFound])
def add_items(db: Database, caller: Caller, queue_id: int, body: AddItemsIn) -> Items:
    """Add spans to a queue, all or none. One that is there already keeps its item."""
    with db.write() as session:
        queue = service.lock(session, caller.owner_id, queue_id)
        items = service.add_named(session, queue, body.items)
        return Items(service.describe_items(session, caller, queue, items))


@router.post(f"{QUEUE}/items/remove", errors=[QueueNotFound])
def remove_items(db: Database, caller: Caller, queue_id: int, body: RemoveItemsIn) -> None:
    """Remove spans from a queue. Their annotations stay."""
    with db.write() as session:
        service.remove(session, service.lock(session, caller.owner_id, queue_id), body)


@router.get(ITEM, errors=[QueueNotFound, ItemNotFound])
def get_item(
    db: Database, feedback: Feedback, caller: Caller, queue_id: int, item_id: int
) -> SpanDetail | Response:
    """Read an item's span."""
    with db.snapshot() as session:
        item = service.get_item(session, service.get(session, caller.owner_id, queue_id), item_id)
        [span] = details.describe(session, feedback, [service.span_of(session, item)])
    return Response(orjson.dumps(span), content_type="application/json")


@router.post(f"{QUEUE}/fill", statuses=QUEUES, errors=[QueueNotFound])
def fill_queue(intake: Intake, queue_id: int, body: FillIn) -> Accepted:
    """Add the spans that match a filter, newest first, as a job."""

    def plan(session: Session) -> JobPlan:
        service.get(session, intake.caller.owner_id, queue_id)
        definitions.check_filter_key(session, intake.caller.owner_id, body.filter.key)
        return FILL_JOB.plan(FillParams(queue_id=queue_id, filter=body.filter, limit=body.limit))

    return intake.queue(plan)


@router.post(
    f"{QUEUE}/next", scopes=REVIEWERS, statuses=[200, 204], errors=[QueueNotFound, ReviewerRequired]
)
def next_item(db: Database, caller: Caller, queue_id: int, body: Reviewer) -> HeldItem | Response:
    """Hold an item for the caller for ten minutes. It is 204 if none is left for them.

    Until they finish or skip it, asking again gives the same item and renews the hold.
    """
    with db.write() as session:
        queue = service.lock(session, caller.owner_id, queue_id)
        held = turns.hold_next(session, queue, QueueReviewer.of(caller, body.identity_id))
        if held is None:
            return Response(status=204)
        [item] = service.describe_items(session, caller, queue, [held[0]])
        return HeldItem(**dict(item), held_until=held[1])


@router.post(f"{ITEM}/done", **_TURN)
def finish_item(db: Database, caller: Caller, queue_id: int, item_id: int, body: Reviewer) -> None:
    """Say that the caller has reviewed an item."""
    with db.write() as session:
        queue = service.lock(session, caller.owner_id, queue_id)
        item = service.get_item(session, queue, item_id)
        turns.finish(session, queue, item, QueueReviewer.of(caller, body.identity_id))


@router.post(f"{ITEM}/skip", **_TURN)
def skip_item(db: Database, caller: Caller, queue_id: int, item_id: int, body: Reviewer) -> None:
    """Leave an item to other reviewers."""
    with db.write() as session:
        item = service.get_item(session, service.lock(session, caller.owner_id, queue_id), item_id)
        turns.skip(session, item, QueueReviewer.of(caller, body.identity_id))


@router.get(f"{QUEUE}/progress", errors=[QueueNotFound])
def queue_progress(db: Database, caller: Caller, queue_id: int) -> QueueProgress:
    """Count a queue's items, each reviewer's work, and how often they agreed on each key."""
    with db.snapshot() as session:
        return progress.summarise(session, service.get(session, caller.owner_id, queue_id))


@router.get(
    f"{QUEUE}/export", produces=exporting.PRODUCES, errors=[QueueNotFound, *exporting.ERRORS, Busy]
)
def export_queue(
    db: Database, capacity: Capacity, caller: Caller, queue_id: int, query: AnnotationExportQuery
) -> Response:
    """Download the annotations on a queue's spans, as `GET /api/v1/annotations/export` would."""
    with db.read() as session:
        queue = service.get(session, caller.owner_id, queue_id)
    export = exporting.export(db, caller.owner_id, query, progress.on_its_spans(queue))
    return capacity.download(
        export.pieces, f"queue-{queue_id}-{export.filename}", export.media_type
    )
