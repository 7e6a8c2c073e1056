"""Taking a batch as a job's input: `{"items": […]}`, or JSON Lines of any length.

Either way the job gets JSON Lines, so an item's line is also its place in `items`.
"""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

import orjson
from flask import request
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.core.errors import InvalidRequest, TooLarge
from app.core.settings import Limits
from app.formats.content import Content
from app.formats.errors import MalformedJson
from app.http.bodies import SentFile, read_or_stream, require_shallow
from app.http.routing import provider
from app.jobs.intake import Accepted, Intake, Planner
from app.jobs.models import Queue
from app.jobs.submission import JobPlan

JSON_LINES = "application/x-ndjson"
INLINE_BYTES = 1 << 19

_LINE_TYPES = re.compile("ndjson|jsonl|json-lines")
_OPENS_A_LIST = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[|\{\s*"items"\s*:)')


def batch_types(items: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """For a route's `accepts`. `items` is the model of its body as one JSON object."""
    return {"application/json": items, JSON_LINES: None}


def open_text(file: IO[bytes], limits: Limits) -> io.TextIOWrapper:
    """Gunzipped and decoded. A bad byte becomes half a surrogate pair, and costs only its line."""
    content = Content(file, limits).open()
    wide = content.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return io.TextIOWrapper(content, "utf-16" if wide else "utf-8-sig", "surrogateescape")


@dataclass(frozen=True)
class SentBatch:
    """A request's body, told apart by its content unless it is labelled as JSON Lines."""

    intake: Intake
    lines: bytes | Iterator[bytes]
    one_object: bytes | None = None  # the JSON, if it is one item and not labelled as JSON Lines

    def queue(self, plan: Planner) -> Accepted:
        """A small batch rides in its job's row. A large one is stored, and is bulk work."""
        lines = self.lines
        if isinstance(lines, bytes) and len(lines) <= INLINE_BYTES and _is_utf8(lines):

            def inline(session: Session) -> JobPlan:
                planned = plan(session)
                params = planned.params | {"lines": lines.decode()}
                return replace(planned, queue=Queue.FEEDBACK, params=params)

            return self.intake.queue(inline)
        with self.intake.capacity.upload():
            pieces = [lines] if isinstance(lines, bytes) else lines
            file = self.intake.runtime.storage.save("batches", pieces)
        return self.intake.queue(
            lambda session: replace(plan(session), queue=Queue.BULK, input_key=file.key), file
        )


@provider(errors=[MalformedJson, TooLarge])
def sent_batch(intake: Intake, limits: Limits) -> SentBatch:
    body = read_or_stream(SentFile(limits), limits)
    if not isinstance(body, bytes):
        return SentBatch(intake, _long_lines(body, limits))
    text = _unpacked(body, limits)
    if len(text) > limits.max_json_bytes:
        _refuse_long_list(text, limits)
        return SentBatch(intake, body)
    if not text.strip():
        raise InvalidRequest('The body is empty. Send {"items": […]}, or JSON Lines.')
    first_line, _, rest = text.strip().partition(b"\n")
    if _LINE_TYPES.search(request.mimetype) or (rest and _is_json(first_line)):
        return SentBatch(intake, text)
    if _OPENS_A_LIST.match(text):
        return SentBatch(intake, _as_lines(_items(text, limits)))
    if _is_json(text):
        line = text.replace(b"\n", b" ") if rest else text
        return SentBatch(intake, line, one_object=line)
    if any(map(_is_object, rest.splitlines())):
        return SentBatch(intake, text)
    raise _malformed(text)


def _unpacked(body: bytes, limits: Limits) -> bytes:
    """As UTF-8 with LF line ends, and cut off once it is past the limit of a JSON request."""
    try:
        text = open_text(io.BytesIO(body), limits).read(limits.max_json_bytes + 1)
    except UnicodeError:
        raise InvalidRequest("The body is damaged UTF-16. Save it as UTF-8.") from None
    return text.encode(errors="surrogateescape")


def _long_lines(pieces: Iterator[bytes], limits: Limits) -> Iterator[bytes]:
    opening = next(pieces)
    _refuse_long_list(opening, limits)
    yield opening
    yield from pieces


def _refuse_long_list(opening: bytes, limits: Limits) -> None:
    if _OPENS_A_LIST.match(opening):
        raise TooLarge(
            f"The body is past the limit of {limits.max_json_bytes:,} bytes for one JSON document. "
            "Send the items as JSON Lines, which may be of any length."
        )


def _items(document: bytes, limits: Limits) -> list[Any]:
    require_shallow(document, limits)
    try:
        items = orjson.loads(document)
    except orjson.JSONDecodeError:
        raise _malformed(document) from None
    if isinstance(items, dict) and len(items) == 1:
        items = items["items"]
    if not isinstance(items, list) or not items:
        raise InvalidRequest('Send {"items": […]} with at least one item, and no other field.')
    return items


def _as_lines(items: list[Any]) -> bytes:
    return b"\n".join(map(orjson.dumps, items))


def _malformed(document: bytes) -> MalformedJson:
    return MalformedJson(
        f"The body is neither JSON nor JSON Lines: {_json_fault(document)}. "
        'Send {"items": […]}, or one whole object on each line, as UTF-8.'
    )


def _json_fault(document: bytes) -> str | None:
    try:
        orjson.loads(document)
    except orjson.JSONDecodeError as error:
        return f"{error.msg}, at line {error.lineno:,}"
    return None


def _is_json(document: bytes) -> bool:
    return _json_fault(document) is None


def _is_object(line: bytes) -> bool:
    return line.startswith(b"{") and _is_json(line)


def _is_utf8(lines: bytes) -> bool:
    try:
        lines.decode()
    except UnicodeError:
        return False
    return True
