"""Reading passages from pairs. The index holds none of their text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Result, bindparam, select
from sqlalchemy.orm import Session
from xxhash import xxh3_64_intdigest

from app.datasets.changelog import BLOCK_IDS
from app.datasets.models import Pair
from app.db.dialect import among

_TEXTS = select(Pair.id, Pair.positive, Pair.negative)
_OF_BLOCK = _TEXTS.order_by(Pair.id).where(
    Pair.dataset_id == bindparam("dataset"), Pair.id.between(bindparam("first"), bindparam("last"))
)


class Passage(NamedTuple):
    key: int  # a hash of the text
    pair_id: int
    text: str


def of_block(session: Session, dataset_id: int, block: int) -> list[Passage]:
    first = block * BLOCK_IDS
    bounds = {"dataset": dataset_id, "first": first, "last": first + BLOCK_IDS - 1}
    return list(_passages(session.connection().execute(_OF_BLOCK, bounds)))


def of_pairs(session: Session, dataset_id: int, ids: Sequence[int]) -> list[Passage]:
    these = _TEXTS.where(Pair.dataset_id == dataset_id, among(session, Pair.id, ids))
    return list(_passages(session.connection().execute(these)))


def _passages(rows: Result[int, str, str | None]) -> Iterator[Passage]:
    for pair_id, *texts in rows.all():
        for text in filter(None, texts):
            yield Passage(xxh3_64_intdigest(text.encode()) >> 1, pair_id, text)
