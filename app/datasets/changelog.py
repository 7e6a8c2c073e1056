"""Which pairs' texts have changed, for indexes that follow a dataset.

Changes are logged by block of ids. New pairs have ever higher ids, so only edits and deletes need
an entry.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.datasets.models import ChangedBlock, Pair
from app.db.dialect import upsert

BLOCK_IDS = 256


class Watermark(NamedTuple):
    """The last pair id and change number that an index has seen."""

    last_pair_id: int = 0
    last_change: int = 0

    def is_after(self, other: "Watermark") -> bool:
        """Changes decide first, since deleting the newest pair lowers `last_pair_id`."""
        return (self.last_change, self.last_pair_id) > (other.last_change, other.last_pair_id)


def note_change(session: Session, dataset_id: int, pair_ids: Iterable[int]) -> None:
    """These pairs were edited or deleted. The caller has locked the dataset."""
    if blocks := {pair_id // BLOCK_IDS for pair_id in pair_ids}:
        change = {"change": current_watermark(session, dataset_id).last_change + 1}
        note = upsert(session, ChangedBlock).values(dataset_id=dataset_id, **change)
        note = note.on_conflict_do_update(index_elements=["dataset_id", "block"], set_=change)
        session.connection().execute(note, [{"block": block} for block in blocks])


def current_watermark(session: Session, dataset_id: int) -> Watermark:
    pair = select(func.max(Pair.id)).filter_by(dataset_id=dataset_id)
    change = select(func.max(ChangedBlock.change)).filter_by(dataset_id=dataset_id)
    lasts = session.execute(select(pair.scalar_subquery(), change.scalar_subquery())).one()
    return Watermark(*(last or 0 for last in lasts))


def changed_blocks(session: Session, dataset_id: int, since: Watermark) -> set[int]:
    blocks = select(ChangedBlock.block).filter_by(dataset_id=dataset_id)
    return set(session.scalars(blocks.where(ChangedBlock.change > since.last_change)))


def grown_blocks(session: Session, dataset_id: int, since: Watermark) -> set[int]:
    new = select(Pair.id).where(Pair.dataset_id == dataset_id, Pair.id > since.last_pair_id)
    return set(session.scalars(new.with_only_columns(Pair.id // BLOCK_IDS).distinct()))


def has_few_changes(session: Session, dataset_id: int, since: Watermark, most_pairs: int) -> bool:
    """Quick however much has changed. A changed block counts as full."""
    room = most_pairs - len(changed_blocks(session, dataset_id, since)) * BLOCK_IDS
    new = select(Pair.id).where(Pair.dataset_id == dataset_id, Pair.id > since.last_pair_id)
    return room > 0 and session.scalar(new.order_by(Pair.id).offset(room).limit(1)) is None
