"""The counts that lists show. They change with the pairs, in the same transaction."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import bindparam, case, select
from sqlalchemy.orm import Session

from app.datasets.models import Facet, Pair, PairCount, TaggedPair
from app.db import dialect

_A_TRICKLE = 100  # pairs at a time, which the database's own statistics keep up with
_OF_FACET = select(PairCount.dataset_id, PairCount.value, PairCount.count).where(
    PairCount.dataset_id.in_(bindparam("datasets")), PairCount.facet == bindparam("facet")
)


class CountChanges:
    """Gathers changes to one dataset's counts, to save them in one statement."""

    def __init__(self, dataset_id: int) -> None:
        self._dataset_id = dataset_id
        self._gained: dict[tuple[Facet, object], list[int]] = defaultdict(list)
        self._lost: dict[tuple[Facet, object], list[int]] = defaultdict(list)

    def gain(self, facet: Facet, value: object, pair_ids: Sequence[int]) -> None:
        self._gained[facet, value] += pair_ids

    def lose(self, facet: Facet, value: object, pair_ids: Sequence[int]) -> None:
        self._lost[facet, value] += pair_ids

    def save(self, session: Session) -> None:
        changes = [self._change(*key) for key in self._gained.keys() | self._lost.keys()]
        if not changes:
            return
        insert = dialect.upsert(session, PairCount)
        old, new = PairCount, insert.excluded
        merged = {
            "count": old.count + new["count"],
            "first_id": case((new.first_id < old.first_id, new.first_id), else_=old.first_id),
            "last_id": case((new.last_id > old.last_id, new.last_id), else_=old.last_id),
        }
        keys = ["dataset_id", "facet", "value"]
        merge = insert.on_conflict_do_update(index_elements=keys, set_=merged)
        session.connection().execute(merge, changes)
        for facet, model in ((Facet.ORIGIN, Pair), (Facet.TAG, TaggedPair)):
            if self._outgrew_statistics(session, facet):
                dialect.refresh_statistics(session, model)

    def _outgrew_statistics(self, session: Session, facet: Facet) -> bool:
        gains = {str(value): len(ids) for (of, value), ids in self._gained.items() if of == facet}
        if sum(gains.values()) < _A_TRICKLE:
            return False
        [sizes] = counts_of(session, facet, [self._dataset_id]).values()
        return any(dialect.passes_milestone(sizes.get(v, 0), gain) for v, gain in gains.items())

    def _change(self, facet: Facet, value: object) -> dict[str, object]:
        gained, lost = self._gained[facet, value], self._lost[facet, value]
        return {
            "dataset_id": self._dataset_id,
            "facet": facet,
            "value": str(value),
            "count": len(gained) - len(lost),
            "first_id": min(gained or lost),
            "last_id": max(gained or lost),
        }


def counts_of(
    session: Session, facet: Facet, dataset_ids: Sequence[int]
) -> dict[int, dict[str, int]]:
    """For each dataset, the count of every value of the facet that some pair has."""
    found: dict[int, dict[str, int]] = {dataset_id: {} for dataset_id in dataset_ids}
    rows = session.connection().execute(_OF_FACET, {"datasets": dataset_ids, "facet": facet})
    for dataset_id, value, count in rows:
        if count:
            found[dataset_id][value] = count
    return found
