"""Finding a dataset's pairs. With one filter or none, a page costs the same at any size.

One index gives the ids in order, and nothing is joined: a planner that takes a new dataset or tag
for an empty one would read all of one table for each row of the other.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from unicodedata import is_normalized, normalize

from sqlalchemy import ColumnElement, Select, and_, func, or_, select
from sqlalchemy.orm import Session

from app.core.schemas import MAX_ID
from app.datasets.counts import counts_of
from app.datasets.models import EventPair, Facet, Origin, Pair, PairCount, TaggedPair
from app.datasets.pairs import get_pairs
from app.datasets.schemas import PairFilter, PairOut, PairQuery
from app.db import dialect
from app.http.pagination import CountedPage

_END_OF_CASED_SCRIPTS = 0x1F000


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
        count = self.within(after, up_to).with_only_columns(func.count(self.key))
        return session.connection().scalars(count).one()


def matching(session: Session, dataset_id: int, wanted: PairFilter) -> Matches:
    """Call it inside a transaction."""
    dialect.prefer_indexes(session)
    matches = _bounded(session, dataset_id, wanted, _candidates(session, dataset_id, wanted))
    return replace(matches, known_count=None) if wanted.q or wanted.event_id else matches


def count_matches(session: Session, matches: Matches) -> int:
    return matches.count(session) if matches.known_count is None else matches.known_count


def list_pairs(session: Session, dataset_id: int, query: PairQuery) -> CountedPage[PairOut]:
    matches, start = matching(session, dataset_id, query), int(query.cursor or 0)
    ids = matches.first(session, query.limit + 1, start)
    more = len(ids) > query.limit
    if (total := matches.known_count) is None:
        # Counted on either side of the page, so that no text is searched twice.
        before = matches.count(session, up_to=start) if start else 0
        total = before + len(ids) + (matches.count(session, after=ids[-1]) if more else 0)
    pairs = get_pairs(session, dataset_id, ids[: query.limit])
    page = {"data": pairs, "next_cursor": str(ids[-2]) if more else None, "total_count": total}
    return CountedPage[PairOut].model_validate(page)


def _conditions(session: Session, wanted: PairFilter) -> list[ColumnElement[bool]]:
    conditions = []
    if wanted.import_id:
        conditions.append(Pair.import_id == wanted.import_id)
    if wanted.origin:
        conditions.append(Pair.origin == wanted.origin)
    if wanted.origin not in (None, Origin.IMPORT):
        conditions.append(Pair.import_id.is_(None))  # the condition of the index on origin
    if wanted.q:
        texts, choices = (Pair.anchor, Pair.positive, Pair.negative), _cases_of_each(wanted.q)
        conditions.append(or_(*(dialect.contains(session, text, choices) for text in texts)))
    return conditions


def _candidates(session: Session, dataset_id: int, wanted: PairFilter) -> Matches:
    conditions = _conditions(session, wanted)
    tagged = select(TaggedPair.pair_id).filter_by(dataset_id=dataset_id, tag_id=wanted.tag_id)
    if wanted.event_id:
        key = EventPair.pair_id
        ids = select(key).filter_by(dataset_id=dataset_id, event_id=wanted.event_id)
        if wanted.tag_id:
            ids = ids.where(tagged.where(TaggedPair.pair_id == key).scalar_subquery().is_not(None))
    elif wanted.tag_id:
        ids, key = tagged, TaggedPair.pair_id
    else:
        return Matches(select(Pair.id).where(Pair.dataset_id == dataset_id, *conditions), Pair.id)
    if conditions:
        its_pair = Pair.dataset_id == dataset_id, Pair.id == key
        ids = ids.where(select(and_(*conditions)).where(*its_pair).scalar_subquery())
    return Matches(ids, key)


def _bounded(session: Session, dataset_id: int, wanted: PairFilter, matches: Matches) -> Matches:
    """By the stored counts. An import's pairs lie together, so its bounds serve as an index."""
    asked = {Facet.TAG: wanted.tag_id, Facet.IMPORT: wanted.import_id, Facet.ORIGIN: wanted.origin}
    keys = [(dataset_id, facet, str(value)) for facet, value in asked.items() if value]
    if not keys:
        [origins] = counts_of(session, Facet.ORIGIN, [dataset_id]).values()
        return replace(matches, known_count=sum(origins.values()))
    counts = [count for key in keys if (count := session.get(PairCount, key)) and count.count]
    if len(counts) < len(keys):
        return replace(matches, known_count=0, up_to=0)
    after, up_to = max(c.first_id for c in counts) - 1, min(c.last_id for c in counts)
    known_count = counts[0].count if len(counts) == 1 else None
    return replace(matches, known_count=known_count, after=after, up_to=up_to)


def _cases_of_each(text: str) -> list[str]:
    """For each character of the text as it would be stored, all those that match it."""
    stored = normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    return [_cases().get(character.casefold(), character) for character in stored]


@cache
def _cases() -> dict[str, str]:
    cases: dict[str, str] = defaultdict(str)
    for character in map(chr, range(_END_OF_CASED_SCRIPTS)):
        if character.swapcase() != character and is_normalized("NFC", character):
            cases[character.casefold()] += character
    return dict(cases)
