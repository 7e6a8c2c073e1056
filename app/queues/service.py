"""Queues and their items: making, changing, filling and listing them.

Whatever changes a queue holds its owner's feedback lock. So no span is deleted under it, items get
their ids in the order in which they commit, and reviewers' turns never overlap.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import orjson
from sqlalchemy import Select, delete, exists, func, select, update
from sqlalchemy.orm import Session

from app.accounts.service import Caller
from app.annotations import definitions
from app.annotations.definitions import DefinitionNotFound
from app.core.errors import NotFound
from app.db import dialect
from app.jobs.kinds import Kind
from app.jobs.models import Queue
from app.queues import progress
from app.queues.models import IS_OPEN, AnnotationQueue, Bookmark, QueueItem
from app.queues.schemas import (
    FillIn,
    ItemOut,
    ItemQuery,
    ListedItem,
    ListOut,
    ListQuery,
    QueueChange,
    QueueIn,
    QueueOut,
    QueueQuery,
    RemoveItemsIn,
    SpanRef,
)
from app.traces import ids
from app.traces import service as spans
from app.traces.messages import readable
from app.traces.models import Span
from app.webhooks import events

R = TypeVar("R", AnnotationQueue, QueueItem)

ITEMS_PER_STEP = 2000
_MOST_PREVIEWED_BYTES = 128 << 10
_PREVIEW_CHARS = 200
_ROWS_PER_READ = 201  # a page, and one more to tell whether another follows


class FillParams(FillIn):
    queue_id: int


FILL_JOB = Kind("queue_fill", Queue.BULK, FillParams, counts=("matched", "added", "duplicates"))


class QueueNotFound(NotFound):
    """No annotation queue has this id."""

    code = "queue_not_found"


class ItemNotFound(NotFound):
    """The queue has no item with this id."""

    code = "queue_item_not_found"


def get(session: Session, owner_id: int, queue_id: int) -> AnnotationQueue:
    queue = session.scalar(select(AnnotationQueue).filter_by(id=queue_id, owner_id=owner_id))
    if queue is None:
        raise QueueNotFound(f"No queue has the id {queue_id}. Check it in the list of queues.")
    return queue


def lock(session: Session, owner_id: int, queue_id: int) -> AnnotationQueue:
    spans.lock_feedback(session, owner_id)
    return get(session, owner_id, queue_id)


def create(session: Session, caller: Caller, sent: QueueIn) -> AnnotationQueue:
    queue = AnnotationQueue(
        owner_id=caller.owner_id, description="", keys="[]", reviewers_per_item=1
    )
    _set_fields(session, caller, queue, sent)
    session.add(queue)
    session.flush()
    return queue


def change(session: Session, caller: Caller, queue: AnnotationQueue, sent: QueueChange) -> None:
    needed_before = queue.reviewers_per_item
    _set_fields(session, caller, queue, sent)
    if (needed := queue.reviewers_per_item) != needed_before:
        items = update(QueueItem).filter_by(queue_id=queue.id)
        enough = QueueItem.done_count >= needed
        session.connection().execute(items.where(~IS_OPEN, ~enough).values(completed_at=None))
        session.connection().execute(
            items.where(IS_OPEN, enough).values(completed_at=queue.updated)
        )
        session.execute(delete(Bookmark).filter_by(queue_id=queue.id))
        update_completion(session, queue)


def _set_fields(
    session: Session, caller: Caller, queue: AnnotationQueue, sent: QueueChange
) -> None:
    if (keys := sent.human_review_ids) is not None:
        defined = definitions.types_of(session, caller.owner_id, keys)
        if unknown := [key for key in keys if key not in defined]:
            raise DefinitionNotFound.of(unknown[0])
        queue.keys = orjson.dumps(list(dict.fromkeys(keys))).decode()
    for name, value in sent.model_dump(exclude_none=True, exclude={"human_review_ids"}).items():
        setattr(queue, name, value)
    queue.updated, queue.updated_by_id = dialect.now(session), caller.name


def update_completion(session: Session, queue: AnnotationQueue) -> None:
    """For the transaction that adds, finishes, reopens or removes items."""
    session.flush()
    has_items = exists().where(QueueItem.queue_id == queue.id)
    if not session.scalar(select(has_items & ~has_items.where(IS_OPEN))):
        queue.completed_at = None
    elif queue.completed_at is None:
        _complete(session, queue)


def _complete(session: Session, queue: AnnotationQueue) -> None:
    """Every queue that is completed passes through here, once, inside the transaction."""
    queue.completed_at = now = dialect.now(session)
    events.publish(session, queue.owner_id, "queue.completed", now, {"id": queue.id})


def get_item(session: Session, queue: AnnotationQueue, item_id: int) -> QueueItem:
    item = session.scalar(select(QueueItem).filter_by(id=item_id, queue_id=queue.id))
    if item is None:
        raise ItemNotFound(
            f"The queue has no item with the id {item_id}. It or its span may have been removed."
        )
    return item


def span_of(session: Session, item: QueueItem) -> Span:
    return session.scalars(select(Span).filter_by(key=item.span_key)).one()


def add_named(
    session: Session, queue: AnnotationQueue, named: Sequence[SpanRef]
) -> list[QueueItem]:
    """All of them, or none. Returns their items in the order given, with those already there."""
    wanted = {ids.span_key(queue.owner_id, one.trace_id, one.span_id): one for one in named}
    arrived = spans.ids_by_key(session, wanted)
    if unknown := [one for key, one in wanted.items() if key not in arrived]:
        raise spans.SpanNotFound.at(unknown[0].trace_id, unknown[0].span_id)
    add(session, queue, list(wanted))
    items = {item.span_key: item for item in session.scalars(_of_spans(session, queue, [*wanted]))}
    return [items[key] for key in wanted]


def add(session: Session, queue: AnnotationQueue, span_keys: Sequence[bytes]) -> int:
    """Add stored spans, in this order. Returns how many were not in the queue yet."""
    queued = _of_spans(session, queue, span_keys).with_only_columns(QueueItem.span_key)
    present = set(session.connection().scalars(queued))
    new = [(queue.id, key) for key in span_keys if key not in present]
    dialect.bulk_insert(session, QueueItem, {"queue_id": int, "span_key": bytes}, new)
    update_completion(session, queue)
    return len(new)


def _of_spans(
    session: Session, queue: AnnotationQueue, span_keys: Sequence[bytes]
) -> Select[QueueItem]:
    these = dialect.among(session, QueueItem.span_key, span_keys)
    # The `+ 0` rules out the queue's own index, through which every item would be read.
    return select(QueueItem).where(these, QueueItem.queue_id + 0 == queue.id)


def remove(session: Session, queue: AnnotationQueue, sent: RemoveItemsIn) -> None:
    """A span's key is its trace's key and then a hash of its id."""
    span_hash = func.substr(QueueItem.span_key, ids.TRACE_KEY_BYTES + 1)
    named = dialect.among(session, span_hash, [ids.digest(one) for one in sent.span_ids])
    if sent.trace_id:
        named &= ids.starts_with(QueueItem.span_key, ids.trace_key(queue.owner_id, sent.trace_id))
    session.connection().execute(delete(QueueItem).filter_by(queue_id=queue.id).where(named))
    update_completion(session, queue)


def clear_some(session: Session, queue: AnnotationQueue) -> bool:
    """Remove a step's worth of items, so that other writers wait little. True once none is left."""
    first = select(QueueItem.id).filter_by(queue_id=queue.id).order_by(QueueItem.id)
    step = delete(QueueItem).where(QueueItem.id.in_(first.limit(ITEMS_PER_STEP)))
    queue.completed_at = None
    return session.connection().execute(step).rowcount < ITEMS_PER_STEP


def list_queues(session: Session, caller: Caller, query: QueueQuery) -> ListOut[QueueOut]:
    """Newest first."""
    queues = select(AnnotationQueue).filter_by(owner_id=caller.owner_id)
    if query.updated_by:
        queues = queues.where(AnnotationQueue.updated_by_id.in_(query.updated_by.split(",")))
    part = (query.search or "").casefold()

    def named(found: Sequence[AnnotationQueue]) -> Iterable[AnnotationQueue]:
        return (queue for queue in found if part in queue.display_name.casefold())

    page, has_more = _page(session, AnnotationQueue, queues, query, named, newest_first=True)
    return ListOut(data=[describe(session, caller, queue) for queue in page], has_more=has_more)


def list_items(
    session: Session, caller: Caller, queue: AnnotationQueue, query: ItemQuery
) -> ListOut[ListedItem]:
    """In the order in which they are handed out."""
    items = select(QueueItem).filter_by(queue_id=queue.id)
    if query.done is not None:
        items = items.where(~IS_OPEN if query.done else IS_OPEN)
    if query.disputed:
        items = items.where(QueueItem.done_count > 1)

    def wanted(found: Sequence[QueueItem]) -> Iterable[QueueItem]:
        if query.disputed is None:
            return found
        disputed = progress.compare(session, queue, found).disputed
        return (item for item in found if (item.id in disputed) == query.disputed)

    page, has_more = _page(session, QueueItem, items, query, wanted, newest_first=False)
    disputed, previews = progress.compare(session, queue, page).disputed, _previews(session, page)
    listed = [
        ListedItem(
            **dict(described),
            disputed_keys=sorted(disputed.get(item.id, ())),
            input_preview=previews.get(item.span_key),
        )
        for item, described in zip(page, describe_items(session, caller, queue, page), strict=True)
    ]
    return ListOut(data=listed, has_more=has_more)


def _previews(session: Session, items: Sequence[QueueItem]) -> dict[bytes, str]:
    """By span key. Large spans are not read, so that a page stays cheap."""
    payloads = (Span.input, Span.output, Span.attributes)
    small = select(Span.key, Span.kind, *payloads).where(
        dialect.among(session, Span.key, [item.span_key for item in items]),
        dialect.bytes_in(session, *payloads) <= _MOST_PREVIEWED_BYTES,
    )
    texts = ((span.key, readable(span).input_text) for span in session.connection().execute(small))
    return {key: text[:_PREVIEW_CHARS] for key, text in texts if text}


def _page(
    session: Session,
    model: type[R],
    rows: Select[R],
    query: ListQuery,
    keep: Callable[[Sequence[R]], Iterable[R]],
    *,
    newest_first: bool,
) -> tuple[list[R], bool]:
    """A page of the rows that pass `keep`, and whether more lie beyond it in the same direction."""
    descending = newest_first != bool(query.ending_before)
    rows = rows.order_by(model.id.desc() if descending else model.id).limit(_ROWS_PER_READ)

    def kept(last: int | None) -> Iterator[R]:
        while True:
            beyond = [] if last is None else [model.id < last if descending else model.id > last]
            found = session.scalars(rows.where(*beyond)).all()
            yield from keep(found)
            if len(found) < _ROWS_PER_READ:
                return
            last = found[-1].id

    cursor = query.ending_before or query.starting_after
    found = list(islice(kept(int(cursor) if cursor else None), query.limit + 1))
    page = found[: query.limit]
    return page[::-1] if query.ending_before else page, len(found) > query.limit


def describe(session: Session, caller: Caller, queue: AnnotationQueue) -> QueueOut:
    items, done = progress.count_items(session, queue)
    stored = {column.key: getattr(queue, column.key) for column in AnnotationQueue.__table__.c}
    return QueueOut.model_validate(
        stored
        | {
            "workspace_id": caller.owner_slug,
            "human_review_ids": orjson.loads(queue.keys),
            "metadata": {"items_count": items, "done_count": done},
        }
    )


def describe_items(
    session: Session, caller: Caller, queue: AnnotationQueue, items: Sequence[QueueItem]
) -> list[ItemOut]:
    span_keys = [item.span_key for item in items]
    named = select(Span.key, Span.trace_id, Span.span_id)
    named = named.where(dialect.among(session, Span.key, span_keys))
    span_ids = {row.key: row for row in session.connection().execute(named)}
    answered = progress.answered_keys(session, queue, span_keys)
    done_by = progress.done_by(session, items)
    return [
        ItemOut(
            id=str(item.id),
            workspace_id=caller.owner_slug,
            annotation_queue_id=str(queue.id),
            trace_id=span_ids[item.span_key].trace_id,
            span_id=span_ids[item.span_key].span_id,
            used_human_review_ids=answered[item.span_key],
            done_by=done_by[item.id],
            completed_at=item.completed_at,
        )
        for item in items
    ]
