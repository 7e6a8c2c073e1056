"""Annotation queues: lists of spans that reviewers work through."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, TypedDict, Unpack

from .annotations import ExportOptions, download_annotations
from .connection import Connection, Options
from .errors import Json, failure
from .files import Destination, File
from .jobs import Job, queue_job
from .results import Result
from .sender import Sender
from .spans import Span, SpanFilter

QUEUES = "/v2/annotation-queues"

_PAGE_SIZE = 200
_ITEMS_PER_REQUEST = 1000


class QueueFields(TypedDict, total=False):
    description: str | None
    keys: Sequence[str] | None
    reviewers_per_item: int | None


class ReviewerProgress(Result):
    identity_id: str
    done: int
    skipped: int


class KeyAgreement(Result):
    key: str
    compared: int
    agreed: int
    agreement: float | None


class QueueProgress(Result):
    items: int
    done: int
    disputed: int
    reviewers: list[ReviewerProgress]
    keys: list[KeyAgreement]


class QueueItem(Result):
    trace_id: str
    span_id: str
    used_human_review_ids: list[str]
    done_by: list[str]
    completed_at: datetime | None

    @property
    def id(self) -> str:
        return str(self.json["_id"])


class AnnotationQueue(Result):
    """A queue as it was last read or changed. `identity_id` defaults to the API key's name."""

    display_name: str
    description: str
    human_review_ids: list[str]
    reviewers_per_item: int
    metadata: Json
    completed_at: datetime | None

    def __init__(self, json: Json, connection: Connection, sender: Sender) -> None:
        super().__init__(json)
        self._connection, self._sender = connection, sender
        self._path = f"{QUEUES}/{self.id}"

    @property
    def id(self) -> str:
        return str(self.json["_id"])

    def change(self, *, name: str | None = None, **fields: Unpack[QueueFields]) -> None:
        self.json = self._connection.send("PATCH", self._path, _body(name, fields), repeatable=True)

    def fill(self, **filters: Unpack[SpanFilter]) -> Job:
        """Add the spans that match, or only the newest `limit` of them."""
        wanted: Json = {name: value for name, value in filters.items() if value is not None}
        limit = wanted.pop("limit", None)
        self._sender.flush()  # or it could miss what this client has just recorded
        return queue_job(self._connection, f"{self._path}/fill", {"filter": wanted, "limit": limit})

    def add(self, spans: Iterable[tuple[str, str]]) -> list[QueueItem]:
        """Add spans by their `(trace_id, span_id)`."""
        self._sender.flush()
        named = ({"trace_id": trace_id, "span_id": span_id} for trace_id, span_id in spans)
        items = []
        while some := list(islice(named, _ITEMS_PER_REQUEST)):
            items += self._post("items", {"items": some})
        return [QueueItem(item) for item in items]

    def remove(self, trace_id: str, span_id: str) -> None:
        self._post("items/remove", {"trace_id": trace_id, "span_ids": [span_id]})

    def items(
        self, *, done: bool | None = None, disputed: bool | None = None
    ) -> Iterator[QueueItem]:
        wanted = {"done": done, "disputed": disputed}
        return map(QueueItem, _pages(self._connection, f"{self._path}/items", wanted))

    def span(self, item: QueueItem) -> Span:
        return Span(self._connection.get(f"{self._path}/items/{item.id}"))

    def next(self, *, identity_id: str | None = None) -> QueueItem | None:
        """Hold an item for ten minutes. None if none is left for this reviewer."""
        held = self._post("next", {"identity_id": identity_id})
        return QueueItem(held) if held else None

    def done(self, item: QueueItem, *, identity_id: str | None = None) -> None:
        """Once the annotations that this client has made so far are stored."""
        self._sender.flush()
        self._post(f"items/{item.id}/done", {"identity_id": identity_id})

    def skip(self, item: QueueItem, *, identity_id: str | None = None) -> None:
        self._post(f"items/{item.id}/skip", {"identity_id": identity_id})

    def progress(self) -> QueueProgress:
        return QueueProgress(self._connection.get(f"{self._path}/progress"))

    def export(self, to: File | Destination, **options: Unpack[ExportOptions]) -> None:
        """Download the annotations on its spans, as `Client.export_annotations` would."""
        download_annotations(self._connection, f"{self._path}/export", to, options)

    def clear(self) -> None:
        """Remove its items. Their annotations stay."""
        self._connection.send("DELETE", f"{self._path}/clear")

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    def _post(self, action: str, body: Json) -> Any:
        return self._connection.send("POST", f"{self._path}/{action}", body, repeatable=True)


class QueueCalls:
    connection: Connection
    _sender: Sender

    def create_queue(self, name: str, **fields: Unpack[QueueFields]) -> AnnotationQueue:
        """`keys` are the definitions that it asks for; by default, all."""
        made = self.connection.send("POST", QUEUES, _body(name, fields))
        return AnnotationQueue(made, self.connection, self._sender)

    def queues(self, search: str | None = None) -> Iterator[AnnotationQueue]:
        """Newest first."""
        for queue in _pages(self.connection, QUEUES, {"search": search}):
            yield AnnotationQueue(queue, self.connection, self._sender)

    def queue(self, name: str | int) -> AnnotationQueue:
        """By its name or, failing that, its id."""
        found = [queue for queue in self.queues(str(name)) if queue.display_name == name]
        if len(found) > 1:
            told = f"Several queues have that name. Give an id: {', '.join(q.id for q in found)}."
            raise failure("queue_ambiguous", told)
        if found:
            return found[0]
        if not str(name).isdecimal():
            raise failure("queue_not_found", f"No queue is named {name!r}. Check the name.")
        return AnnotationQueue(
            self.connection.get(f"{QUEUES}/{name}"), self.connection, self._sender
        )


def _body(name: str | None, fields: QueueFields) -> Json:
    body: Json = {"display_name": name, **fields}
    body["human_review_ids"] = body.pop("keys", None)
    return body


def _pages(connection: Connection, path: str, options: Options) -> Iterator[Json]:
    asked = {**options, "limit": _PAGE_SIZE}
    while True:
        page = connection.get(path, asked)
        yield from page["data"]
        if not page["has_more"]:
            return
        asked["starting_after"] = page["data"][-1]["_id"]
