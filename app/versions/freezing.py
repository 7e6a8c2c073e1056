"""Reads the pairs and the corpus that a version is to hold, all in one read snapshot."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Select, Text, case, select, type_coerce
from sqlalchemy.orm import QueryableAttribute, Session

from app.audits.service import coverage
from app.corpus.models import Passage
from app.datasets.counts import counts_of
from app.datasets.metadata import unpack_metadata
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
        self.unaudited = 0  # among the pairs read so far

    def selection(self) -> Selection:
        return Selection(
            tag_ids=sorted(set(self._asked.tag_ids)),
            tags=self._named(self._asked.tag_ids),
            exclude_tag_ids=sorted(set(self._asked.exclude_tag_ids)),
            exclude_tags=self._named(self._asked.exclude_tag_ids),
        )

    def most_pairs(self) -> int:
        [origins] = counts_of(self._session, Facet.ORIGIN, [self._dataset_id]).values()
        [tags] = counts_of(self._session, Facet.TAG, [self._dataset_id]).values()
        tagged = sum(tags.get(str(tag_id), 0) for tag_id in self._asked.tag_ids)
        return min(sum(origins.values()), tagged) if self._asked.tag_ids else sum(origins.values())

    def pairs(self) -> Iterator[list[Json]]:
        """Oldest first. A batch is empty if all of its pairs are excluded."""
        texts = Pair.anchor, Pair.positive, Pair.negative
        labels = Pair.origin, type_coerce(Pair.tag_ids, Text), Pair.packed_metadata
        pairs = select(Pair.id, *texts, *labels, case((Pair.edited, Pair.key)))
        pairs = pairs.filter_by(dataset_id=self._dataset_id)
        if self._asked.tag_ids:
            tagged = select(TaggedPair.pair_id).filter_by(dataset_id=self._dataset_id)
            pairs = pairs.where(
                Pair.id.in_(tagged.where(TaggedPair.tag_id.in_(self._asked.tag_ids)))
            )
        tags_of = lru_cache(4096)(self._tags_unless_excluded)
        was_audited = coverage(self._session, self._dataset_id)
        for rows in self._in_batches(pairs.order_by(Pair.id), texts):
            batch = []
            for pair_id, anchor, positive, negative, origin, joined, packed, edited_key in rows:
                if (tags := tags_of(joined)) is not None:
                    self.unaudited += not was_audited(pair_id, edited_key)
                    batch.append(
                        {
                            "id": pair_id,
                            "anchor": anchor,
                            "positive": positive,
                            "negative": negative,
                            "origin": origin,
                            "tags": tags,
                            "metadata": unpack_metadata(packed),
                        }
                    )
            yield batch

    def passages(self) -> Iterator[list[Json]]:
        """The whole corpus, whatever the tags: it is what a retriever has to search."""
        corpus = select(Passage.text, Passage.packed_metadata).filter_by(
            dataset_id=self._dataset_id
        )
        for rows in self._in_batches(corpus.order_by(Passage.id), [Passage.text]):
            yield [{"text": text, "metadata": unpack_metadata(packed)} for text, packed in rows]

    def _in_batches(
        self, rows: Select[*tuple[Any, ...]], texts: Sequence[QueryableAttribute[Any]]
    ) -> Iterator[Sequence[Any]]:
        size = min(BATCH_ROWS, rows_per_batch(self._session, rows.order_by(None), texts))
        with self._session.connection().execute(rows.execution_options(yield_per=size)) as found:
            yield from found.partitions()

    def _tags_unless_excluded(self, joined: str) -> list[str] | None:
        ids = [int(tag_id) for tag_id in joined.split(",") if tag_id]
        return self._named(ids) if set(ids).isdisjoint(self._asked.exclude_tag_ids) else None

    def _named(self, ids: Sequence[int]) -> list[str]:
        """A tag that was asked for may have been deleted since, but then no pair had it."""
        return sorted(self._names[tag_id] for tag_id in self._names.keys() & ids)
