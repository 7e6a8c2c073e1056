"""OTLP/HTTP: a request's spans, and the answer to it."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import Limits
from app.formats.content import Content
from app.http.bodies import require_shallow
from app.traces import conventions, ids
from app.traces.conventions import Attributes
from app.traces.retrievals import Retrieval
from app.traces.schemas import as_json
from app.traces.service import NewSpan

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
MAX_PROBLEMS = 5


@dataclass
class Export:
    """One request: what is to be stored, and what cannot be."""

    media_type: str
    spans: list[NewSpan] = field(default_factory=list)
    retrievals: list[Retrieval] = field(default_factory=list)
    rejected: int = 0
    _problems: list[str] = field(default_factory=list)
    _untold: int = 0

    def note(self, problem: str) -> None:
        """Only the first few are kept: a span can be two bytes long, so there may be millions."""
        if len(self._problems) < MAX_PROBLEMS:
            self._problems.append(problem)
        else:
            self._untold += 1

    def answer(self) -> bytes:
        response = ExportTraceServiceResponse()
        if self._problems:
            more = [f"There are {self._untold:,} more problems."] if self._untold else []
            response.partial_success.rejected_spans = self.rejected
            response.partial_success.error_message = " ".join(self._problems + more)
        if self.media_type == JSON:
            return orjson.dumps(json_format.MessageToDict(response))
        return bytes(response.SerializeToString())


def read_export(body: bytes, media_type: str, owner_id: int, limits: Limits) -> Export:
    document = _unpacked(body, limits)
    export = Export(JSON if "json" in media_type or document[:1] == b"{" else PROTOBUF)
    sent = _from_json(document, limits) if export.media_type == JSON else _from_protobuf(document)
    room = limits.max_json_bytes * 4
    for group in sent.resource_spans:
        resource = _attributes(group.resource.attributes)
        project, stored = resource.get("feedline.project"), as_json(resource)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            _add(export, owner_id, span, stored, project)
            if (room := room - len(stored)) < 0:  # each span stores a copy
                raise TooLarge(
                    "The resource attributes are too long for so many spans. Send fewer."
                )
    return export


def _add(export: Export, owner_id: int, sent: Span, resource: bytes, project: Any) -> None:
    trace_id, span_id = sent.trace_id.hex(), sent.span_id.hex()
    if (len(trace_id), len(span_id)) != (32, 16):
        export.rejected += 1
        export.note(
            f"The span {sent.name[:50]!r} was not stored: it needs a trace id of 16 bytes "
            "and a span id of 8, which JSON gives as 32 and 16 hex digits."
        )
        return
    attributes = _attributes(sent.attributes)
    span = NewSpan(
        ids.span_key(owner_id, trace_id, span_id),
        trace_id,
        span_id,
        conventions.kind_of(attributes),
        sent.name.replace("\0", "\ufffd"),
        as_json(conventions.input_of(attributes)),
        as_json(conventions.output_of(attributes)),
        as_json(attributes),
        resource,
        sent.parent_span_id.hex() or None,
        sent.start_time_unix_nano // 1000 or None,
        sent.end_time_unix_nano // 1000 or None,
    )
    export.spans.append(span)
    if project is not None:
        retrieval = Retrieval(str(project), span, attributes, not sent.dropped_attributes_count)
        if retrieval.is_search and sent.status.code != Status.STATUS_CODE_ERROR:
            export.retrievals.append(retrieval)


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: _plain(pair.value) for pair in pairs}


def _plain(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case scalar:
            return getattr(value, scalar)


def _unpacked(body: bytes, limits: Limits) -> bytes:
    document = Content(io.BytesIO(body), limits).open().read(limits.max_json_bytes + 1)
    if len(document) > limits.max_json_bytes:
        raise TooLarge(
            f"The body unpacks to more than the limit of {limits.max_json_bytes:,} bytes. "
            "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE, or raise FEEDLINE_MAX_JSON_BYTES."
        )
    return document


def _from_protobuf(document: bytes) -> ExportTraceServiceRequest:
    try:
        return ExportTraceServiceRequest.FromString(document)
    except DecodeError:
        raise InvalidRequest(
            "The body is not an OTLP trace export. Send protobuf, or JSON with "
            "'Content-Type: application/json'; plain or in gzip."
        ) from None


def _from_json(document: bytes, limits: Limits) -> ExportTraceServiceRequest:
    require_shallow(document, limits)
    try:
        sent = orjson.loads(document)
        for span in _children(
            _children(sent["resourceSpans"] if sent else [], "scopeSpans"), "spans"
        ):
            span.pop("links", None)
            for name in {"traceId", "spanId", "parentSpanId"} & span.keys():
                span[name] = _hex_as_base64(span[name])
        return json_format.ParseDict(sent, ExportTraceServiceRequest(), ignore_unknown_fields=True)
    except (orjson.JSONDecodeError, json_format.ParseError) as error:
        cause = str(error)[:300].rstrip(".")
    except (AttributeError, KeyError, TypeError):
        cause = "it needs lists of objects at resourceSpans, scopeSpans and spans"
    raise InvalidRequest(f"The body is not an OTLP trace export in JSON: {cause}.")


def _children(parents: Iterable[Any], name: str) -> list[Any]:
    return [child for parent in parents for child in parent.get(name) or ()]


def _hex_as_base64(given: Any) -> str:
    """OTLP's JSON has ids in hex, where protobuf's own has base64. A bad id becomes none."""
    try:
        return base64.b64encode(bytes.fromhex(given)).decode()
    except (TypeError, ValueError):
        return ""
