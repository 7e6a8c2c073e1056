"""Finding a dataset's pairs. With one filter or none, a page costs the same at any size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Select, func, or_, select
from sqlalchemy.orm import Session

from app.core import dialect
from app.core.paging import CountedPage, fetch_page
from app.datasets.counts import counts_of
from app.datasets.letter_case import cases_of_each
from app.datasets.models import EventPair, Facet, Origin, Pair, PairCount, TaggedPair
from app.datasets.schemas import PairFilter, PairOut, PairQuery


@dataclass(frozen=True)
class Matches:
    pairs: Select[Pair]
    key: Any  # the pair's id, in the table whose index gives the matches in order
    known_count: int | None


def matching(session: Session, dataset_id: int, wanted: PairFilter) -> Matches:
    matches = _by_facets(session, dataset_id, wanted)
    if wanted.event_id:
        given = select(EventPair.pair_id).filter_by(dataset_id=dataset_id, event_id=wanted.event_id)
        matches = Matches(matches.pairs.where(matches.key.in_(given)), matches.key, None)
    if wanted.q:
        texts, choices = (Pair.anchor, Pair.positive, Pair.negative), cases_of_each(wanted.q)
        found = or_(*(dialect.contains(session, text, choices) for text in texts))
        matches = Matches(matches.pairs.where(found), matches.key, None)
    return matches


def _by_facets(session: Session, dataset_id: int, wanted: PairFilter) -> Matches:
    pairs, key = select(Pair).where(Pair.dataset_id == dataset_id), Pair.id
    facets: dict[Facet, object] = {}
    if wanted.tag_id:
        entry = (TaggedPair.dataset_id == Pair.dataset_id) & (TaggedPair.pair_id == Pair.id)
        pairs = pairs.join(TaggedPair, entry).where(TaggedPair.tag_id == wanted.tag_id)
        facets[Facet.TAG], key = wanted.tag_id, TaggedPair.pair_id
    if wanted.import_id:
        pairs = pairs.where(Pair.import_id == wanted.import_id)
        facets[Facet.IMPORT] = wanted.import_id
    if wanted.origin:
        pairs = pairs.where(Pair.origin == wanted.origin)
        if wanted.origin != Origin.IMPORT:
            pairs = pairs.where(Pair.import_id.is_(None))  # the condition of the index on origin
        facets[Facet.ORIGIN] = wanted.origin

    if not facets:
        [origins] = counts_of(session, Facet.ORIGIN, [dataset_id]).values()
        return Matches(pairs, key, sum(origins.values()))
    found = [session.get(PairCount, (dataset_id, f, str(value))) for f, value in facets.items()]
    counts = [count for count in found if count and count.count]
    if len(counts) < len(facets):
        return Matches(pairs.where(key < 0), key, 0)
    # An import's pairs lie together, so these bounds serve in place of an index.
    within = key.between(max(c.first_id for c in counts), min(c.last_id for c in counts))
    return Matches(pairs.where(within), key, counts[0].count if len(counts) == 1 else None)


def count_matches(session: Session, matches: Matches) -> int:
    if matches.known_count is not None:
        return matches.known_count
    return session.scalars(matches.pairs.with_only_columns(func.count(matches.key))).one()


def list_pairs(session: Session, dataset_id: int, query: PairQuery) -> CountedPage[PairOut]:
    matches = matching(session, dataset_id, query)
    pairs, cursor = fetch_page(session, matches.pairs, matches.key, query, key_name="id")
    total = _total(session, matches, pairs, query.cursor, cursor)
    page = {"data": pairs, "next_cursor": cursor, "total_count": total}
    return CountedPage[PairOut].model_validate(page)


def _total(
    session: Session, matches: Matches, page: Sequence[Pair], start: str | None, end: str | None
) -> int:
    """Counts on either side of the page, so that no text is searched twice."""
    if matches.known_count is not None:
        return matches.known_count
    sides = [matches.key <= int(start)] if start else []
    sides += [matches.key > int(end)] if end else []
    outside = (replace(matches, pairs=matches.pairs.where(side)) for side in sides)
    return len(page) + sum(count_matches(session, side) for side in outside)
