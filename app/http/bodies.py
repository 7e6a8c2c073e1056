"""Reading request bodies: within their limit, and whole or not at all."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

from flask import request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.sansio import multipart

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import MIB, Limits
from app.formats.json import TooDeep, require_few_fields, require_parsable
from app.http.capacity import (
    free_room,
    is_admitted,
    make_room,
    out_of_turn,
    piece_bytes,
    request_spool,
)

M = TypeVar("M", bound=BaseModel)

MAX_BYTES_WITHOUT_KEY = 4096
_BODY = "feedline.body"


class IncompleteBody(InvalidRequest):
    """The body ended early, and nothing of it was kept."""

    code = "incomplete_body"


def stream_body(limits: Limits, limit_name: str) -> Iterator[bytes]:
    """The body in pieces. `limit_name` is the field of `Limits` that bounds it."""
    limit, declared, size = getattr(limits, limit_name), request.content_length, 0
    too_large = TooLarge(
        f"The body is past the limit of {limit:,} bytes. "
        f"Send it in parts, or raise FEEDLINE_{limit_name.upper()}."
    )
    cut_off = IncompleteBody(
        "The body was cut off or stalled, so nothing of it was kept. Send it again."
    )
    if declared and declared > limit:
        raise too_large
    try:
        while piece := request.stream.read(piece_bytes()):
            size += len(piece)
            if size > limit:
                raise too_large
            yield piece
    except OSError as error:
        raise cut_off from error
    if declared and size < declared:  # gunicorn ends a cut-off body without an error
        raise cut_off


def read_body(limits: Limits, limit_name: str = "max_json_bytes") -> bytes:
    """A body small enough to hold in memory. Asking again gives the same bytes."""
    if _BODY not in request.environ:
        if not is_admitted() and (request.content_length or MIB) > MAX_BYTES_WITHOUT_KEY:
            raise TooLarge(
                f"Without a key, send up to {MAX_BYTES_WITHOUT_KEY:,} bytes, with their length."
            )
        read_or_stream(stream_body(limits, limit_name), getattr(limits, limit_name))
    body: bytes = request.environ[_BODY]
    return body


def read_or_stream(pieces: Iterable[bytes], limit: int) -> bytes | Iterator[bytes]:
    """The whole, as `read_body` then gives it too, or pieces if it is longer than `limit`.

    It waits on disk until all of it has come and there is room for it, as its client may be slow.
    """
    rest, spool = iter(pieces), request_spool()
    with out_of_turn():
        for piece in rest:
            spool.write(piece)
            if spool.tell() > limit:
                spool.seek(0)
                return chain(iter(partial(spool.read, MIB), b""), rest)
    make_room(spool.tell())
    spool.seek(0)
    body = request.environ[_BODY] = spool.read()
    return body


def forget_body() -> None:
    request.environ.pop(_BODY, None)
    free_room()


def require_json_within_limits(document: bytes, limits: Limits) -> None:
    try:
        require_parsable(document, limits, "The JSON")
    except TooDeep as error:
        raise InvalidRequest(error.message) from None


def parse_json(model: type[M], document: bytes, limits: Limits) -> M:
    require_few_fields(document, limits, "The JSON")
    require_json_within_limits(document, limits)
    try:
        return model.model_validate_json(document.removeprefix(BOM_UTF8), strict=True)
    except ValidationError as error:
        raise InvalidRequest.from_validation(error, model) from None


@dataclass
class SentFile:
    """The multipart field `file`, or else the raw body. Iterate over it once."""

    limits: Limits
    name: str | None = None  # known once the pieces have been read

    def __iter__(self) -> Iterator[bytes]:
        body = stream_body(self.limits, "max_upload_bytes")
        return self._file_field(body) if request.mimetype == "multipart/form-data" else body

    def _file_field(self, body: Iterator[bytes]) -> Iterator[bytes]:
        found = False
        for event in _multipart_events(body):
            if isinstance(event, multipart.File | multipart.Field):
                if found or event.name != "file":
                    raise InvalidRequest(
                        f"The form has the extra field {event.name[:50]!r}. "
                        "Send one field named 'file', and put options in the query string."
                    )
                found, self.name = True, getattr(event, "filename", None)
            elif isinstance(event, multipart.Data):
                yield event.data
        if not found:
            raise InvalidRequest("The form is empty. Send the file in a field named 'file'.")


def _multipart_events(body: Iterator[bytes]) -> Iterator[multipart.Event]:
    """Decoded as it streams; Flask's own parser would first copy the file to a temporary one."""
    try:
        boundary = request.mimetype_params["boundary"].encode()
        decoder = multipart.MultipartDecoder(boundary, max_form_memory_size=4 * MIB)
        while not isinstance(event := decoder.next_event(), multipart.Epilogue):
            if isinstance(event, multipart.NeedData):
                decoder.receive_data(next(body, None))
            else:
                yield event
    except (KeyError, ValueError, RequestEntityTooLarge):
        raise InvalidRequest(
            "The multipart form is broken or cut off. Send it again, or send the file as the body."
        ) from None
