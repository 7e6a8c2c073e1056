"""The OTLP/HTTP format: a request's spans one at a time, and the answer to it."""

import base64
import mmap
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple, TypeVar

import orjson
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import MIB, Limits
from app.formats.content import BLOCK
from app.formats.json import has_more_values
from app.http.bodies import require_json_within_limits
from app.http.capacity import make_room, out_of_turn, request_spool
from app.traces import outline
from app.traces.conventions import Attributes
from app.traces.outline import NOT_PROTOBUF, Document, not_json

M = TypeVar("M", Span, Resource)

PROTOBUF = "application/x-protobuf"
JSON = "application/json"

_HELD_BYTES = 2 * MIB  # a longer export is read from its file, a step at a time


class Group(NamedTuple):
    """The spans of one resource."""

    resource: Attributes
    span_count: int
    spans: Iterator[tuple[Span | None, int]]  # with its size; None if it is too large to parse


def most_bytes(limits: Limits) -> int:
    """By default 64 MiB, the most that the Python exporter sends. It never retries a 413."""
    return 4 * limits.max_json_bytes


@contextmanager
def unpacked(body: Iterator[bytes], is_deflate: bool, limits: Limits) -> Iterator[Document]:
    with out_of_turn():  # only while it arrives: unpacking is work, a thousand times its size
        file, size = _spooled(body, limits)
    is_gzip = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    if is_deflate or is_gzip:
        file, size = _spooled(_inflated(iter(partial(file.read, BLOCK), b"")), limits)
    make_room(min(size, _HELD_BYTES))
    if size <= _HELD_BYTES:
        yield file.read()
    else:
        with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as mapped:
            yield mapped


def _spooled(pieces: Iterable[bytes], limits: Limits) -> tuple[IO[bytes], int]:
    """A file of these pieces, at its start, and its size."""
    file = request_spool()
    for piece in pieces:
        if file.tell() + len(piece) > most_bytes(limits):
            raise TooLarge(
                f"The export, unpacked, is past the limit of {most_bytes(limits):,} bytes. "
                "Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE, or raise FEEDLINE_MAX_JSON_BYTES: "
                "an export may be four times that."
            )
        file.write(piece)
    size = file.tell()
    file.seek(0)
    return file, size


class ExportRequest:
    """One request. Making it checks the outer lists, so a body that is cut short stores nothing."""

    def __init__(self, document: Document, media_type: str, limits: Limits) -> None:
        self._document, self._limits = document, limits
        self.media_type = JSON if "json" in media_type or document[:1] == b"{" else PROTOBUF
        self._outline = outline.scan(document, is_json=self.media_type == JSON)

    def groups(self) -> Iterator[Group]:
        first, groups = 0, iter(self._outline.groups)
        for start, end, last in zip(groups, groups, groups, strict=True):
            resource = self._parse(Resource, start, end) if end else Resource()
            if resource is None:
                raise TooLarge("The resource attributes are too large. Send fewer.")
            yield Group(attributes_of(resource.attributes), last - first, self._spans(first, last))
            first = last

    def release_memory(self) -> None:
        """What was read of the file counts as this process's memory until it is let go."""
        if isinstance(self._document, mmap.mmap):
            self._document.madvise(mmap.MADV_DONTNEED)

    def answer(self, rejected: int, message: str) -> bytes:
        response = ExportTraceServiceResponse()
        if message:
            response.partial_success.rejected_spans = rejected
            response.partial_success.error_message = message
        if self.media_type == JSON:
            return orjson.dumps(json_format.MessageToDict(response))
        return bytes(response.SerializeToString())

    def _spans(self, first: int, last: int) -> Iterator[tuple[Span | None, int]]:
        starts, ends = self._outline.starts[first:last], self._outline.ends[first:last]
        for start, end in zip(starts, ends, strict=True):
            yield self._parse(Span, start, end), end - start

    def _parse(self, kind: type[M], start: int, end: int) -> M | None:
        if end - start > self._limits.max_json_bytes:
            return None
        if end - start > _HELD_BYTES:
            make_room(end - start)
        piece, most = self._document[start:end], self._limits.max_json_values
        if self.media_type == JSON:
            too_many = has_more_values(piece, most)
            return None if too_many else _from_json(kind, piece, self._limits)
        if outline.has_more_fields(piece, kind.DESCRIPTOR, most):
            return None
        try:
            return kind.FromString(piece)
        except DecodeError:
            raise InvalidRequest(NOT_PROTOBUF) from None


def error_status(message: str) -> bytes:
    """A `google.rpc.Status`. A span's `Status` has its message in the same field, number 2."""
    return bytes(Status(message=message).SerializeToString())


def attributes_of(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: (value := pair.value).string_value or _plain(value) for pair in pairs}


def _plain(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return attributes_of(value.kvlist_value.values)
        case scalar:
            return getattr(value, scalar)


def _inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """From gzip or zlib, which their headers tell apart."""
    either = 32 + zlib.MAX_WBITS
    inflater = zlib.decompressobj(either)
    damaged = InvalidRequest("The compressed body is damaged or cut short. Send it again.")
    try:
        for piece in pieces:
            while piece:
                inflater = zlib.decompressobj(either) if inflater.eof else inflater
                yield inflater.decompress(piece, MIB)
                piece = inflater.unused_data or inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error:
        raise damaged from None
    if not inflater.eof:
        raise damaged


def _from_json(kind: type[M], piece: bytes, limits: Limits) -> M:
    require_json_within_limits(piece, limits)
    try:
        sent = orjson.loads(piece) or {}
        if not isinstance(sent, dict):
            raise not_json("a span or a resource is not an object")
        sent.pop("links", None)
        for name in {"traceId", "spanId", "parentSpanId"} & sent.keys():
            sent[name] = _hex_as_base64(sent[name])
        return json_format.ParseDict(sent, kind(), ignore_unknown_fields=True)
    except (orjson.JSONDecodeError, json_format.ParseError) as error:
        raise not_json(str(error)[:300].rstrip(".")) from None


def _hex_as_base64(given: Any) -> str:
    """OTLP's JSON has ids in hex, where protobuf's own has base64. A bad id becomes none."""
    try:
        return base64.b64encode(bytes.fromhex(given)).decode()
    except (TypeError, ValueError):
        return ""
