"""Reading the pairs that a version is to hold. All of it runs in one read snapshot."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from sqlalchemy import Text, select, type_coerce
from sqlalchemy.orm import Session

from app.datasets.counts import counts_of
from app.datasets.models import Dataset, Facet, Pair, Tag, TaggedPair
from app.db.batching import rows_per_batch
from app.db.tables import Json
from app.versions.schemas import Selection, VersionIn

BATCH_ROWS = 500


class PairSelector:
    def __init__(self, session: Session, dataset_id: int, asked: VersionIn) -> None:
        self._session, self._dataset_id, self._asked = session, dataset_id, asked
        project_id = session.get_one(Dataset, dataset_id).project_id
        tags = select(Tag.id, Tag.name).where(Tag.project_id == project_id)
        self._names = dict(session.execute(tags).all())

    def selection(self) -> Selection:
        return Selection(
            tag_ids=self._asked.tag_ids,
            tags=self._named(self._asked.tag_ids),
            exclude_tag_ids=self._asked.exclude_tag_ids,
            exclude_tags=self._named(self._asked.exclude_tag_ids),
        )

    def most_pairs(self) -> int:
        [origins] = counts_of(self._session, Facet.ORIGIN, [self._dataset_id]).values()
        [tags] = counts_of(self._session, Facet.TAG, [self._dataset_id]).values()
        tagged = sum(tags.get(str(tag_id), 0) for tag_id in self._asked.tag_ids)
        return min(sum(origins.values()), tagged) if self._asked.tag_ids else sum(origins.values())

    def batches(self) -> Iterator[list[Json]]:
        """Oldest first. A batch is empty if all of its pairs are excluded."""
        fields = Pair.id, Pair.anchor, Pair.positive, Pair.negative, Pair.origin
        pairs = select(*fields, type_coerce(Pair.tag_ids, Text)).filter_by(
            dataset_id=self._dataset_id
        )
        if self._asked.tag_ids:
            tagged = select(TaggedPair.pair_id).filter_by(dataset_id=self._dataset_id)
            pairs = pairs.where(
                Pair.id.in_(tagged.where(TaggedPair.tag_id.in_(self._asked.tag_ids)))
            )
        tags_of = lru_cache(4096)(self._tags_unless_excluded)
        fit = rows_per_batch(self._session, pairs, (Pair.anchor, Pair.positive, Pair.negative))
        in_order = pairs.order_by(Pair.id).execution_options(yield_per=min(BATCH_ROWS, fit))
        with self._session.connection().execute(in_order) as found:
            for rows in found.partitions():
                yield [
                    {
                        "id": pair_id,
                        "anchor": anchor,
                        "positive": positive,
                        "negative": negative,
                        "origin": origin,
                        "tags": tags,
                    }
                    for pair_id, anchor, positive, negative, origin, joined in rows
                    if (tags := tags_of(joined)) is not None
                ]

    def _tags_unless_excluded(self, joined: str) -> list[str] | None:
        ids = [int(tag_id) for tag_id in joined.split(",") if tag_id]
        return self._named(ids) if set(ids).isdisjoint(self._asked.exclude_tag_ids) else None

    def _named(self, ids: Sequence[int]) -> list[str]:
        """A tag that was asked for may have been deleted since, but then no pair had it."""
        return sorted(self._names[tag_id] for tag_id in self._names.keys() & ids)
