"""A page of the passages that fit a query best."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.core.runtime import Runtime
from app.datasets.changelog import Watermark
from app.http.pagination import Page
from app.playground import passages
from app.playground.engine import Hit
from app.playground.schemas import MAX_RANK, PassageOut, SearchQuery
from app.playground.stored import open_index


def rank(
    runtime: Runtime, dataset_id: int, query: SearchQuery
) -> tuple[Page[PassageOut], Watermark]:
    """The passages, and how far the index that gave them had come."""
    with open_index(runtime, dataset_id) as opened:
        if opened is None:
            return Page[PassageOut](data=[]), Watermark()
    start = int(query.cursor or 0)
    limit = min(query.limit, MAX_RANK - start)
    hits = opened.index.search(query.q, start, limit + 1)
    with runtime.db.read() as session:
        found = _still_there(session, dataset_id, hits[:limit], start + 1)
    cursor = str(start + limit) if len(hits) > limit and start + limit < MAX_RANK else None
    return Page[PassageOut](data=found, next_cursor=cursor), opened.moment


def _still_there(
    session: Session, dataset_id: int, hits: Sequence[Hit], first_rank: int
) -> list[PassageOut]:
    """Texts come from the pairs, so even an index that is behind shows none that is gone."""
    current = passages.of_pairs(session, dataset_id, [hit.pair_id for hit in hits])
    texts = {(key, pair_id): text for key, pair_id, text in current}
    kept = (hit for hit in hits if (hit.key, hit.pair_id) in texts)
    return [
        PassageOut(rank=rank, text=texts[key, pair_id], score=round(score, 4), example_id=pair_id)
        for rank, (key, pair_id, score) in enumerate(kept, first_rank)
    ]
