"""Promoting reviews to pairs. One request and a batch go the same way, a round at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.core.errors import FeedlineError
from app.core.settings import Limits
from app.datasets import tags
from app.datasets.merging import StoredPair, merge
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
        outcomes, pending = self._resolve(requests)
        if not pending:
            return outcomes
        events = [one.event for one in pending.values()]
        before = links.load_earlier(self.session, self.dataset_id, events)
        digests = [texts[0] for one in pending.values() for texts in one.verdict.pairs]
        stored = find_pairs(self.session, self.dataset_id, digests)
        stored |= {link.digest: link.pair for e in before.values() for link in e.links.values()}
        marks: TagIds = (self.tag,) if isinstance(self.tag, int) else ()
        given = {
            place: links.pairs_to_give(verdict, before[event.event_id], marks, stored)
            for place, (event, _, verdict) in pending.items()
        }
        outcomes |= _empty_reviews(pending, before) | self._without_room(given, stored)
        if fit := {place: one for place, one in pending.items() if place not in outcomes}:
            outcomes |= self._write(fit, given, before)
        return outcomes

    def _resolve(
        self, requests: Mapping[int, PromotionRequest]
    ) -> tuple[dict[int, PromotionResult], dict[int, PendingPromotion]]:
        ids = [request.event_id for request in requests.values()]
        events = load_events(self.session, self.dataset_id, ids)
        history = load_records(self.session, self.dataset_id, ids)
        outcomes: dict[int, PromotionResult] = {}
        pending: dict[int, PendingPromotion] = {}
        for (place, request), name in zip(requests.items(), ids, strict=True):
            try:
                found = resolve(request, events.get(name), history.get(name, ()), self.limits)
            except FeedlineError as error:
                outcomes[place] = error
                continue
            if isinstance(found, PastPromotion):
                outcomes[place] = Promoted(found.example_ids, found.retracted_ids, replayed=True)
            else:
                pending[place] = found
        return outcomes, pending

    def _without_room(
        self, given: Mapping[int, list[links.Given]], stored: Mapping[bytes, StoredPair]
    ) -> dict[int, FeedlineError]:
        places = [place for place, pairs in given.items() for _ in pairs]
        if isinstance(self.tag, TagLimitReached):
            return dict.fromkeys(places, self.tag)
        rows = [one.row for pairs in given.values() for one in pairs]
        refused = merge(rows, stored, Origin.SEARCH_FEEDBACK).refused
        return {places[position]: error for position, error in refused.items()}

    def _write(
        self,
        fit: Mapping[int, PendingPromotion],
        given: Mapping[int, list[links.Given]],
        before: Mapping[str, links.Earlier],
    ) -> dict[int, Promoted]:
        session, dataset_id = self.session, self.dataset_id
        rows = [one.row for place in fit for one in given[place]]
        written = write_pairs(session, dataset_id, rows, Origin.SEARCH_FEEDBACK)
        for event, revision, _ in fit.values():
            event.promoted_revision = revision
        save_events(session, dataset_id, [one.event for one in fit.values()])  # new ones get ids
        by_id = {place: {written.id_of(one.digest): one for one in given[place]} for place in fit}
        now = [(one.event, by_id[place]) for place, one in fit.items()]
        retracted = links.relink(session, dataset_id, now, before)
        records = {}
        for place, (event, revision, verdict) in fit.items():
            ids = tuple(by_id[place]), tuple(retracted.get(event.event_id, ()))
            records[place] = PastPromotion(event.event_id, event.id, revision, verdict.digest, *ids)
        save_records(session, dataset_id, records.values())
        return {
            place: Promoted(one.example_ids, one.retracted_ids, replayed=False)
            for place, one in records.items()
        }


def _empty_reviews(
    pending: Mapping[int, PendingPromotion], before: Mapping[str, links.Earlier]
) -> dict[int, FeedlineError]:
    return {
        place: ReviewRequired(
            f"The review of {event.event_id!r} gives no pair to add or retract. "
            "Judge a result relevant, or add a missing positive."
        )
        for place, (event, _, verdict) in pending.items()
        if not (verdict.pairs or before[event.event_id].links)
    }
