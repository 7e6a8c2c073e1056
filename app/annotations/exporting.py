"""Annotations as files."""

from collections.abc import Iterator, Sequence

from sqlalchemy import select

from app.annotations import definitions, listing
from app.annotations.models import SPAN_KEY_BYTES, Annotation
from app.annotations.schemas import AnnotationFilter
from app.db import dialect
from app.db.engine import Database
from app.traces.models import Span


def reference_pairs(db: Database, owner_id: int) -> Iterator[bytes]:
    """JSON Lines, read in short spells so that a slow download holds no connection."""
    with db.read() as session:
        defined = definitions.list_definitions(session, owner_id)
    for key in (definition.key for definition in defined if definition.type == "correction"):
        for corrections in listing.scan(
            db, listing.conditions(owner_id, AnnotationFilter(key=key))
        ):
            yield from _pair_lines(db, corrections)


def _pair_lines(db: Database, corrections: Sequence[Annotation]) -> Iterator[bytes]:
    """One by one, since each repeats its span. A span that has not arrived gives none."""
    span_keys = [correction.slot[:SPAN_KEY_BYTES] for correction in corrections]
    wanted = select(Span.key, Span.input, Span.output)
    with db.read() as session:
        found = session.execute(wanted.where(dialect.among(session, Span.key, span_keys)))
        spans = {span.key: span for span in found}
    for correction, key in zip(corrections, span_keys, strict=True):
        if span := spans.get(key):
            fields = f'"input":{span.input},"original":{span.output},"corrected":{correction.value}'
            yield f"{{{fields}}}\n".encode()
