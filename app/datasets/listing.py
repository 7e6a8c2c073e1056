"""Finding a dataset's pairs. With one filter or none, a page costs the same at any size.

One index gives the ids in order, and nothing is joined: a planner that takes a new dataset or tag
for an empty one would read all of one table for each row of the other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from unicodedata import normalize

from sqlalchemy import ColumnElement, Select, and_, func, or_, select, true
from sqlalchemy.orm import Session, aliased

from app.core.schemas import MAX_ID
from app.datasets.counts import counts_of
from app.datasets.metadata import spellings
from app.datasets.models import (
    EventPair,
    Facet,
    Origin,
    Pair,
    PairCount,
    Source,
    SourceRow,
    TaggedPair,
)
from app.datasets.pairs import get_pairs
from app.datasets.schemas import PairFilter, PairOut, PairQuery
from app.datasets.sources import get_source
from app.datasets.tags import require_tags
from app.db import dialect
from app.http.pagination import CountedPage, rows_that_fit


@dataclass(frozen=True)
class Matches:
    ids: Select[int]  # has no bounds on the key: given two, SQLite seeks by only one of them
    key: Any  # the pair's id, in the table whose index gives the matches in order
    known_count: int | None = None
    after: int = 0
    up_to: int = MAX_ID

    def within(self, after: int = 0, up_to: int = MAX_ID) -> Select[int]:
        return self.ids.where(self.key > max(after, self.after), self.key <= min(up_to, self.up_to))

    def first(self, session: Session, most: int, after: int, up_to: int = MAX_ID) -> list[int]:
        ids = self.within(after, up_to).order_by(self.key).limit(most)
        return list(session.connection().scalars(ids))

    def count(self, session: Session, after: int = 0, up_to: int = MAX_ID) -> int:
        count = select(func.count()).select_from(self.within(after, up_to).subquery())
        return session.connection().scalars(count).one()


def matching(session: Session, dataset_id: int, wanted: PairFilter) -> Matches:
    """Call it inside a transaction. Raises if the filter names an unknown tag or source."""
    dialect.prefer_indexes(session)
    require_tags(session, dataset_id, [*(wanted.tag_id or ()), *(wanted.exclude_tag_id or ())])
    source = get_source(session, dataset_id, wanted.source) if wanted.source else None
    matches = _candidates(session, dataset_id, wanted, source)
    if source and wanted.given == {"source"}:
        return replace(matches, known_count=source.count)
    return _bounded(session, dataset_id, wanted, matches)


def list_pairs(session: Session, dataset_id: int, query: PairQuery) -> CountedPage[PairOut]:
    matches, start = matching(session, dataset_id, query), int(query.cursor or 0)
    ids = matches.first(session, query.limit + 1, start)
    shown = _that_fit(session, dataset_id, ids[: query.limit])
    more = len(ids) > len(shown)
    if (total := matches.known_count) is None:
        # Counted on either side of the page, so that no text is searched twice.
        before = matches.count(session, up_to=start) if start else 0
        total = (
            before + len(ids) + (matches.count(session, after=ids[-1]) if ids[query.limit :] else 0)
        )
    pairs = get_pairs(session, dataset_id, shown)
    page = {"data": pairs, "next_cursor": str(shown[-1]) if more else None, "total_count": total}
    return CountedPage[PairOut].model_validate(page)


def _that_fit(session: Session, dataset_id: int, ids: list[int]) -> list[int]:
    size = dialect.bytes_in(
        session, Pair.anchor, Pair.positive, Pair.negative, Pair.packed_metadata
    )
    sizes = select(Pair.id, size).where(Pair.dataset_id == dataset_id, Pair.id.in_(ids))
    return ids[: rows_that_fit([size for _, size in sorted(session.execute(sizes))])]


def _conditions(session: Session, wanted: PairFilter) -> list[ColumnElement[bool]]:
    conditions = []
    if wanted.import_id:
        conditions.append(Pair.import_id == wanted.import_id)
    if wanted.origin:
        conditions.append(Pair.origin == wanted.origin)
    if wanted.origin not in (None, Origin.IMPORT):
        conditions.append(Pair.import_id.is_(None))  # the condition of the index on origin
    for key, value in wanted.metadata.items():
        parts = (dialect.has_part(session, Pair.packed_metadata, s) for s in spellings(key, value))
        conditions.append(or_(*parts))
    if wanted.q:
        as_stored = normalize("NFC", wanted.q).replace("\r\n", "\n").replace("\r", "\n")
        texts = Pair.anchor, Pair.positive, Pair.negative
        conditions.append(or_(*(dialect.contains(session, text, as_stored) for text in texts)))
    return conditions


def _candidates(
    session: Session, dataset_id: int, wanted: PairFilter, source: Source | None
) -> Matches:
    """The first list of ids that the filter names gives the order, and the rest are probed."""
    conditions = _conditions(session, wanted)
    lists = list(_id_lists(dataset_id, wanted, source))
    if wanted.ids:
        lists.insert(0, select(dialect.integers(session, sorted(set(wanted.ids)))))
        conditions.append(true())  # its pair must be there
    if lists:
        ids = lists.pop(0)
        key = ids.selected_columns[0]
        if conditions:
            its_pair = Pair.dataset_id == dataset_id, Pair.id == key
            ids = ids.where(select(and_(*conditions)).where(*its_pair).scalar_subquery())
    else:
        ids = select(Pair.id).where(Pair.dataset_id == dataset_id, *conditions)
        key = ids.selected_columns[0]
    for other in lists:
        ids = ids.where(_probe(other, key).is_not(None))
    if wanted.exclude_tag_id:
        ids = ids.where(_probe(_tagged(dataset_id, wanted.exclude_tag_id), key).is_(None))
    return Matches(ids, key)


def _id_lists(dataset_id: int, wanted: PairFilter, source: Source | None) -> Iterator[Select[int]]:
    if wanted.event_id:
        links = select(EventPair.pair_id).filter_by(dataset_id=dataset_id, event_id=wanted.event_id)
        yield links.where(~EventPair.pair_deleted, ~EventPair.event_deleted)
    if wanted.tag_id:
        yield _tagged(dataset_id, wanted.tag_id)
    if source:
        rows = select(SourceRow.pair_id).filter_by(source_id=source.id)
        yield rows.where(~SourceRow.pair_deleted).distinct()


def _tagged(dataset_id: int, tag_ids: list[int]) -> Select[int]:
    entry = aliased(TaggedPair)  # a filter may read the table twice
    ids = select(entry.pair_id).where(entry.dataset_id == dataset_id, entry.tag_id.in_(tag_ids))
    return ids.distinct() if tag_ids[1:] else ids


def _probe(ids: Select[int], key: ColumnElement[int]) -> ColumnElement[int]:
    """The key if it is among the ids, or else NULL."""
    return ids.where(ids.selected_columns[0] == key).scalar_subquery()


def _bounded(session: Session, dataset_id: int, wanted: PairFilter, matches: Matches) -> Matches:
    """By the stored counts. An import's pairs lie together, so its bounds serve as an index."""
    one_tag = wanted.tag_id[0] if wanted.tag_id and not wanted.tag_id[1:] else None
    asked = {Facet.TAG: one_tag, Facet.IMPORT: wanted.import_id, Facet.ORIGIN: wanted.origin}
    keys = [(dataset_id, facet, str(value)) for facet, value in asked.items() if value]
    if wanted.given and not keys:
        return matches
    if not keys:
        [origins] = counts_of(session, Facet.ORIGIN, [dataset_id]).values()
        return replace(matches, known_count=sum(origins.values()))
    counts = [count for key in keys if (count := session.get(PairCount, key)) and count.count]
    if len(counts) < len(keys):
        return replace(matches, known_count=0, up_to=0)
    after, up_to = max(c.first_id for c in counts) - 1, min(c.last_id for c in counts)
    known_count = counts[0].count if len(wanted.given) == 1 else None
    return replace(matches, known_count=known_count, after=after, up_to=up_to)
