"""Finding the annotations that a deletion or an erasure takes. `writing` deletes them."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from app.accounts.person import Person
from app.annotations.models import HAS_VALUE, SPAN_KEY_BYTES, Annotation
from app.traces.ids import starts_with_any


class Found(NamedTuple):
    slot: bytes
    has_value: bool  # it is no tombstone, and not hidden


def count_on(session: Session, prefixes: Sequence[bytes]) -> int:
    """By the keys of traces or spans."""
    found = select(func.count()).where(starts_with_any(Annotation.slot, prefixes), HAS_VALUE)
    return session.scalars(found).one()


def annotated_among(session: Session, span_keys: Sequence[bytes]) -> set[bytes]:
    slots = select(Annotation.slot).where(starts_with_any(Annotation.slot, span_keys), HAS_VALUE)
    return {slot[:SPAN_KEY_BYTES] for slot in session.scalars(slots)}


def written_by(session: Session, person: Person) -> list[Found]:
    """No index has tombstones by reviewer, so this reads the table. Hold no lock."""
    theirs = select(Annotation.slot, HAS_VALUE).where(
        Annotation.owner_id == person.owner_id,
        Annotation.reviewer == person.hash,
        Annotation.source.not_in(person.spared),
    )
    return [Found(*row) for row in session.execute(theirs)]


def pending_before(owner_id: int, micros: int) -> Select[bytes]:
    """Their slots."""
    pending = select(Annotation.slot).where(HAS_VALUE, Annotation.awaited_span.is_not(None))
    return pending.where(Annotation.owner_id == owner_id, Annotation.occurred_at < micros)
