"""Promoting reviews to pairs. One request and a batch go the same way, a round at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.core.errors import FeedlineError
from app.core.settings import Limits
from app.datasets import tags
from app.datasets.merging import NewPair, merge
from app.datasets.models import Dataset, Origin, TagIds
from app.datasets.service import lock_open_dataset
from app.datasets.tags import TagLimitReached
from app.datasets.writer import find_pairs, write_pairs
from app.searches import links
from app.searches.events import load_events, save_events
from app.searches.history import (
    PastPromotion,
    PendingPromotion,
    PromotionRequest,
    load_records,
    resolve,
    save_records,
)
from app.searches.service import ReviewRequired


class Promoted(NamedTuple):
    example_ids: Sequence[int]
    retracted_ids: Sequence[int]
    replayed: bool


PromotionResult = Promoted | FeedlineError


def promote(
    session: Session, dataset: Dataset, requests: Sequence[PromotionRequest], limits: Limits
) -> list[PromotionResult]:
    """The outcome of each, which applies whole or not at all. Raises if the dataset is archived."""
    session.flush()  # or the caller's changes would be written, and undone, with the savepoint's
    # The tag must be made before the dataset is locked, so before it is known to be needed.
    with session.connection().begin_nested() as savepoint:
        tag = _feedback_tag(session, dataset.project_id)
        lock_open_dataset(session, dataset.id)
        outcomes: dict[int, PromotionResult] = {}
        for turn in _rounds(requests):
            outcomes |= _Round(session, dataset.id, tag, limits).run(turn)
        if not any(isinstance(one, Promoted) and not one.replayed for one in outcomes.values()):
            savepoint.rollback()
    return [outcomes[place] for place in range(len(requests))]


def _feedback_tag(session: Session, project_id: int) -> int | TagLimitReached:
    """A project with no room for it can still replay and retract."""
    try:
        return tags.feedback_tag(session, project_id)
    except TagLimitReached as error:
        return error


def _rounds(requests: Sequence[PromotionRequest]) -> Iterable[dict[int, PromotionRequest]]:
    """No round has an event twice, and an event's requests keep their order. Keys are places."""
    rounds: dict[int, dict[int, PromotionRequest]] = defaultdict(dict)
    seen = Counter[str]()
    for place, request in enumerate(requests):
        rounds[seen[request.event_id]][place] = request
        seen[request.event_id] += 1
    return rounds.values()


@dataclass(frozen=True)
class _Round:
    """Decides on every request first, and then writes for those that passed."""

    session: Session
    dataset_id: int
    tag: int | TagLimitReached
    limits: Limits

    def run(self, requests: Mapping[int, PromotionRequest]) -> dict[int, PromotionResult]:
        outcomes, candidates = self._resolve(requests)
        events = (candidate.event for candidate in candidates.values())
        again = [event.event_id for event in events if event.promoted_revision]
        before = links.load_links(self.session, self.dataset_id, again)
        outcomes |= self._refusals(candidates, before)
        if fit := {place: one for place, one in candidates.items() if place not in outcomes}:
            outcomes |= zip(fit, self._write(list(fit.values()), before), strict=True)
        return outcomes

    def _resolve(
        self, requests: Mapping[int, PromotionRequest]
    ) -> tuple[dict[int, PromotionResult], dict[int, PendingPromotion]]:
        ids = [request.event_id for request in requests.values()]
        events = load_events(self.session, self.dataset_id, ids)
        history = load_records(self.session, self.dataset_id, ids)
        outcomes: dict[int, PromotionResult] = {}
        candidates: dict[int, PendingPromotion] = {}
        for (place, request), name in zip(requests.items(), ids, strict=True):
            try:
                found = resolve(request, events.get(name), history.get(name, ()), self.limits)
            except FeedlineError as error:
                outcomes[place] = error
                continue
            if isinstance(found, PastPromotion):
                outcomes[place] = Promoted(found.example_ids, found.retracted_ids, replayed=True)
            else:
                candidates[place] = found
        return outcomes, candidates

    def _refusals(
        self, candidates: Mapping[int, PendingPromotion], before: links.Links
    ) -> dict[int, FeedlineError]:
        refusals: dict[int, FeedlineError] = {}
        for place, (event, _, verdict) in candidates.items():
            earlier = before.get(event.event_id, {}).values()
            if not (verdict.pairs or any(link.only_promoted for link in earlier)):
                refusals[place] = ReviewRequired(
                    f"The review of {event.event_id!r} gives no pair to add or retract. "
                    "Judge a result relevant, or add a missing positive."
                )
        places = [place for place, one in candidates.items() for _ in one.verdict.pairs]
        if isinstance(self.tag, TagLimitReached):
            return refusals | dict.fromkeys(places, self.tag)
        rows = self._rows(candidates.values())
        stored = find_pairs(self.session, self.dataset_id, [texts[0] for texts, _ in rows])
        no_room = merge(rows, {digest: pair.tag_ids for digest, pair in stored.items()}).no_room
        return refusals | {places[position]: TagLimitReached.on_pair() for position in no_room}

    def _rows(self, candidates: Iterable[PendingPromotion]) -> list[NewPair]:
        marks: TagIds = (self.tag,) if isinstance(self.tag, int) else ()
        return [(texts, marks) for one in candidates for texts in one.verdict.pairs]

    def _write(self, candidates: Sequence[PendingPromotion], before: links.Links) -> list[Promoted]:
        session, dataset_id = self.session, self.dataset_id
        written = write_pairs(session, dataset_id, self._rows(candidates), Origin.SEARCH_FEEDBACK)
        given = {
            event.event_id: tuple(written.id_of(texts[0]) for texts in verdict.pairs)
            for event, _, verdict in candidates
        }
        links.link(session, dataset_id, before, given, written.created.values())
        retracted = links.retract(session, dataset_id, before, given)
        for event, revision, _ in candidates:
            event.promoted_revision = revision
        save_events(session, dataset_id, [candidate.event for candidate in candidates])
        records = [
            PastPromotion(
                name, event.id, revision, verdict.digest, ids, tuple(retracted.get(name, ()))
            )
            for (event, revision, verdict), (name, ids) in zip(
                candidates, given.items(), strict=True
            )
        ]
        save_records(session, dataset_id, records)
        return [Promoted(one.example_ids, one.retracted_ids, replayed=False) for one in records]
