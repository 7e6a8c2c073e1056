"""Annotations and their definitions."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from typing import Any, Literal, TypedDict, Unpack

from .batches import Batch, queue_batch
from .connection import Connection
from .encoding import segment
from .errors import Json
from .files import Destination, File
from .jobs import Job, queue_job
from .results import Result
from .sender import Route, Sender, Stage
from .versions import Format, format_of

ANNOTATIONS = "/api/v1/annotations"
BATCHES = "/api/v1/annotation-batches"
DEFINITIONS = "/api/v1/annotation-definitions"

ValueType = Literal["single_select", "multi_select", "range", "boolean", "text", "correction"]
Source = Literal["app", "reviewer", "unknown"]
ExportProfile = Literal["full", "chat", "preference"]

_ANNOTATIONS = Route("annotation", Stage.ANNOTATIONS, lambda: BATCHES)


class DefinitionFields(TypedDict, total=False):
    title: str
    options: Sequence[str] | None
    min: float | None
    max: float | None


class AnnotationFields(TypedDict, total=False):
    identity_id: str | int | None
    explanation: str | None
    occurred_at: datetime | str | None


class AnnotationFilter(TypedDict, total=False):
    key: str | None
    value: str | float | bool | None
    min: float | None
    max: float | None
    identity_id: str | None
    source: Source | None
    trace_id: str | None
    span_id: str | None
    pending: bool | None
    since: datetime | str | None
    until: datetime | str | None


class ExportOptions(AnnotationFilter, total=False):
    profile: ExportProfile | None
    format: Format | None


class Definition(Result):
    key: str
    title: str
    type: ValueType
    options: list[str] | None
    min: float | None
    max: float | None


class Annotation(Result):
    id: int
    trace_id: str
    span_id: str
    key: str | None
    parent_annotation_id: str | None
    evaluator: str | None
    value: Any
    explanation: str | None
    identity_id: str | None
    source: Source
    pending: bool
    occurred_at: datetime


class KeySummary(Result):
    key: str
    title: str
    type: ValueType
    count: int
    pending: int
    values: list[Json]
    days: list[Json]


class EvaluatorSummary(Result):
    name: str
    evaluations: int
    corrected: int
    correction_rate: float


class Summary(Result):
    keys: list[KeySummary]
    evaluators: list[EvaluatorSummary]


def download_annotations(
    connection: Connection, path: str, to: File | Destination, options: ExportOptions
) -> None:
    connection.download(path, to, {**options, "format": options.get("format") or format_of(to)})


class AnnotationCalls:
    connection: Connection
    _sender: Sender
    _last_stamp = datetime.min.replace(tzinfo=UTC)

    def annotate(
        self, trace_id: str, span_id: str, key: str, value: Any, **fields: Unpack[AnnotationFields]
    ) -> None:
        """Set one reviewer's value for a key, in the background."""
        self._put({"trace_id": trace_id, "span_id": span_id, "key": key, "value": value, **fields})

    def correct_evaluation(
        self,
        trace_id: str,
        span_id: str,
        evaluation_id: str,
        value: Any,
        **fields: Unpack[AnnotationFields],
    ) -> None:
        """Correct an evaluator's output, in the background."""
        subject = {"trace_id": trace_id, "span_id": span_id, "parent_annotation_id": evaluation_id}
        self._put({**subject, "value": value, **fields})

    def remove_annotation(
        self, trace_id: str, span_id: str, key: str, **fields: Unpack[AnnotationFields]
    ) -> None:
        """Remove one reviewer's value for a key, in the background."""
        self._put({"trace_id": trace_id, "span_id": span_id, "key": key, "remove": True, **fields})

    def clear_annotations(
        self,
        trace_id: str,
        span_id: str,
        keys: Sequence[str] = (),
        evaluation_ids: Sequence[str] = (),
    ) -> Job:
        """Remove every reviewer's values for these keys, and corrections of these evaluations."""
        path = f"/v2/traces/{segment(trace_id)}/spans/{segment(span_id)}/annotation"
        body = {"keys": keys, "parent_annotation_ids": evaluation_ids, "all_reviewers": True}
        return queue_job(self.connection, path, body, method="DELETE")

    def annotate_batch(self, batch: Batch, *, idempotency_key: str | None = None) -> Job:
        """Set or remove annotations as one job. A file may be a table, as exports are."""
        return queue_batch(self.connection, BATCHES, batch, idempotency_key)

    def annotations(
        self, *, limit: int | None = None, **filters: Unpack[AnnotationFilter]
    ) -> Iterator[Annotation]:
        """The latest first."""
        return map(Annotation, self.connection.pages(ANNOTATIONS, {**filters, "limit": limit}))

    def count_annotations(self, **filters: Unpack[AnnotationFilter]) -> int:
        return int(self.connection.get(ANNOTATIONS, {**filters, "limit": 1})["total_count"])

    def annotation_summary(self, key: str | None = None, since: date | None = None) -> Summary:
        """Counts by value and day, and how often each evaluator was corrected."""
        return Summary(self.connection.get(f"{ANNOTATIONS}/summary", {"key": key, "since": since}))

    def export_annotations(self, to: File | Destination, **options: Unpack[ExportOptions]) -> None:
        """Download those that match. The format is by the path's suffix, unless it is given."""
        download_annotations(self.connection, f"{ANNOTATIONS}/export", to, options)

    def export_reference_pairs(self, to: File) -> None:
        """Download `input`, `original` and `corrected` for each correction, as JSON Lines."""
        self.connection.download("/api/v1/reference-pairs", to)

    def define(self, key: str, type: ValueType, **fields: Unpack[DefinitionFields]) -> Definition:
        """Define a key, unless it is defined just so already. Its title is the key by default."""
        body = {"key": key, "type": type, "title": key, **fields}
        return Definition(self.connection.send("POST", DEFINITIONS, body, repeatable=True))

    def definitions(self) -> Iterator[Definition]:
        return map(Definition, self.connection.pages(DEFINITIONS))

    def definition(self, key: str) -> Definition:
        return Definition(self.connection.get(f"{DEFINITIONS}/{segment(key)}"))

    def change_definition(
        self, key: str, type: ValueType, **fields: Unpack[DefinitionFields]
    ) -> Definition:
        """Replace a definition, unless a stored value would no longer fit. Its title stays."""
        body = {"type": type, "title": fields.get("title") or self.definition(key).title, **fields}
        return Definition(self.connection.send("PUT", f"{DEFINITIONS}/{segment(key)}", body))

    def delete_definition(self, key: str) -> None:
        self.connection.send("DELETE", f"{DEFINITIONS}/{segment(key)}")

    def _put(self, item: Json) -> None:
        if item.get("occurred_at") is None:
            # The latest wins, so a clock that is set back must not make a later write lose.
            stamp = self._last_stamp = max(datetime.now(UTC), self._last_stamp)
            item["occurred_at"] = stamp.isoformat()
        self._sender.put(_ANNOTATIONS, item)
