"""Annotations as files: a row for each, or a training example for each corrected span."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson
from sqlalchemy import ColumnElement, func, or_, select

from app.annotations import definitions, listing
from app.annotations.listing import AnyRow, Conditions, Rows
from app.annotations.models import PRECEDENCE, SPAN_KEY_BYTES, SUBJECT_BYTES, Annotation
from app.annotations.schemas import AnnotationExportQuery, AnnotationFilter
from app.core.errors import Fix, InvalidRequest
from app.db import dialect
from app.db.batching import split_by_size
from app.db.engine import Database
from app.db.tables import Json
from app.formats.spreadsheets import reversible
from app.formats.writers import MEDIA_TYPES, WRITERS, Conversation, Table, gathered
from app.traces import ids
from app.traces.conventions import parsed
from app.traces.instants import from_micros
from app.traces.messages import Message, readable
from app.traces.models import Span

PRODUCES = list(MEDIA_TYPES.values())
FULL_COLUMNS = (
    "trace_id",
    "span_id",
    "key",
    "parent_annotation_id",
    "value",
    "identity_id",
    "source",
    "occurred_at",
    "explanation",
    "input_text",
    "output_text",
)

_VALUE_TYPES = {"range": float, "boolean": bool, "multi_select": list}
_PAYLOADS = (Span.input, Span.output, Span.attributes)


class CorrectionKeyRequired(InvalidRequest):
    """The profile needs one key of the type `correction`, and there are none, or several."""

    code = "correction_key_required"


ERRORS = [CorrectionKeyRequired, definitions.DefinitionNotFound]


class AnnotationFile(NamedTuple):
    pieces: Iterator[bytes]
    filename: str
    media_type: str


def export(
    db: Database, owner_id: int, query: AnnotationExportQuery, *more: ColumnElement[bool]
) -> AnnotationFile:
    """It refuses at once, and reads only as its pieces are taken. `more` narrows the filters."""
    with db.read() as session:
        types = {one.key: one.type for one in definitions.list_definitions(session, owner_id)}
    if query.key and query.key not in types:
        raise definitions.DefinitionNotFound.of(query.key)
    wanted = [*listing.conditions(owner_id, query), *more]
    if query.profile == "full":
        table = _full_table(db, wanted, query.format, types.get(query.key or ""))
    else:
        wanted.append(Annotation.key == _correction_key(query, types))
        wanted.append(Annotation.source == (query.source or "reviewer"))
        table = _training_table(db, wanted, query.profile, query.format)
    name = "annotations" if query.profile == "full" else query.profile
    pieces = WRITERS[query.format](table)
    return AnnotationFile(pieces, f"{name}.{query.format}", MEDIA_TYPES[query.format])


def reference_pairs(db: Database, owner_id: int) -> Iterator[bytes]:
    """JSON Lines of each correction's `input`, `original` and `corrected`, as they are stored."""
    with db.read() as session:
        defined = definitions.list_definitions(session, owner_id)
    for key in (definition.key for definition in defined if definition.type == "correction"):
        scan = listing.scan(db, listing.conditions(owner_id, AnnotationFilter(key=key)))
        yield from gathered(
            f'{{"input":{span.input},"original":{span.output},"corrected":{one.value}}}\n'.encode()
            for one, span in _with_spans(db, scan)
            if span
        )


def _full_table(db: Database, wanted: Conditions, format: str, value_type: str | None) -> Table:
    """A Parquet column has one type, so the values of several keys are text there, as in CSV."""
    typed = _VALUE_TYPES.get(value_type or "") if format == "parquet" else None

    def cell(stored: str) -> Any:
        value = orjson.loads(stored)
        if typed is float:
            return float(value)
        # In CSV, a negative number as text would be escaped as a formula.
        is_number = format == "csv" and type(value) in (int, float)
        return value if format == "jsonl" or typed or is_number or type(value) is str else stored

    def rows() -> Iterator[Json]:
        last_key = None
        texts: tuple[str | None, ...] = (None, None)
        for one, span in _with_spans(db, listing.scan(db, wanted)):
            if (span and span.key) != last_key:
                last_key, texts = span and span.key, readable(span)[2:] if span else (None, None)
            subject = one.trace_id, one.span_id, one.key, one.parent_id
            time = f"{from_micros(one.occurred_at):%Y-%m-%dT%H:%M:%S.%fZ}"
            said = cell(one.value), one.identity_id, one.source, time, one.explanation
            cells = (*subject, *said, *texts)
            row = map(reversible, cells) if format == "csv" else cells
            yield dict(zip(FULL_COLUMNS, row, strict=True))

    return Table(dict.fromkeys(FULL_COLUMNS, str) | {"value": typed or str}, rows())


def _correction_key(query: AnnotationExportQuery, types: dict[str, str]) -> str:
    keys = [key for key, kind in types.items() if kind == "correction"]
    if query.key in keys or (query.key is None and len(keys) == 1):
        return query.key or keys[0]
    needs = f"The profile {query.profile} is made from one key of the type correction."
    if not keys:
        raise CorrectionKeyRequired(f"{needs} Define one, and correct some spans with it.")
    fixes = [Fix(f'To use "{key}"', {"key": key}) for key in keys[:5]]
    raise CorrectionKeyRequired(needs, fixes=fixes)


def _training_table(db: Database, wanted: Conditions, profile: str, format: str) -> Table:
    """In TRL's conversational layouts for language modelling and for preference."""

    def rows() -> Iterator[Json]:
        latest = (_latest(db, wanted, found) for found in listing.scan(db, wanted))
        for correction, span in _with_spans(db, latest):
            if span is None:
                continue
            chat, corrected = readable(span), orjson.loads(correction.value)
            # An agent's answer has tool calls and their results before the turn that is corrected.
            has_answer = bool(chat.answer) and chat.answer[-1]["role"] == "assistant"
            turns = [_turn(message, format) for message in (*chat.prompt, *chat.answer)]
            prompt, rejected = (turns[:-1], turns[-1:]) if has_answer else (turns, [])
            if not chat.prompt or corrected.strip() in ("", (chat.output_text or "").strip()):
                continue
            chosen = [{"role": "assistant", "content": corrected}]
            if profile == "chat":
                yield {"messages": prompt + chosen}
            elif rejected:
                yield {"prompt": prompt, "chosen": chosen, "rejected": rejected}

    names = ["messages"] if profile == "chat" else ["prompt", "chosen", "rejected"]
    return Table(dict.fromkeys(names, Conversation), rows())


def _turn(message: Message, format: str) -> Json:
    """Without reasoning, which no correction has. Chat templates want arguments as an object."""
    turn: Json = {name: value for name, value in message.items() if name != "reasoning"}
    turn["content"] = message["content"] or ""
    if format != "parquet":  # whose columns cannot hold any object
        for function in (call["function"] for call in turn.get("tool_calls", ())):
            function["arguments"] = parsed(function["arguments"])
    return turn


def _latest(db: Database, wanted: Conditions, found: Rows) -> Rows:
    """Those of `found` that no later wanted value of the same subject follows."""
    subjects = {one.slot[:SUBJECT_BYTES] for one in found}
    subject = func.substr(Annotation.slot, 1, SUBJECT_BYTES)
    place = func.row_number().over(partition_by=subject, order_by=PRECEDENCE).label("place")
    of_subjects = select(Annotation.id).where(
        or_(*(ids.starts_with(Annotation.slot, one) for one in subjects))
    )
    with db.read() as session:
        rivals = session.connection().scalars(of_subjects).all()
        these = dialect.among(session, Annotation.id, rivals)
        ranked = select(Annotation.id, place).where(these, *wanted).subquery()
        first = set(session.connection().scalars(select(ranked.c.id).where(ranked.c.place == 1)))
    return [one for one in found if one.id in first]


def _with_spans(db: Database, scan: Iterable[Rows]) -> Iterator[tuple[AnyRow, AnyRow | None]]:
    """Each annotation with its span, if that has arrived. Large spans load a few at a time."""
    for found in scan:
        keys = [one.slot[:SPAN_KEY_BYTES] for one in found]
        with db.read() as session:
            sizes = select(Span.key, dialect.bytes_in(session, *_PAYLOADS))
            sizes = sizes.where(dialect.among(session, Span.key, keys))
            size_of = dict(session.connection().execute(sizes).all())
        for part in split_by_size([size_of.get(key, 0) for key in keys]):
            with db.read() as session:
                stored = select(Span.key, Span.kind, *_PAYLOADS)
                stored = stored.where(dialect.among(session, Span.key, keys[part]))
                spans = {span.key: span for span in session.connection().execute(stored)}
            yield from zip(found[part], map(spans.get, keys[part]), strict=True)
