"""A search's review, and the pairs that it gives."""

from hashlib import sha256
from itertools import zip_longest
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from app.core.errors import Conflict, InvalidRequest
from app.core.settings import Limits
from app.datasets.service import lock_open_dataset
from app.datasets.texts import EmptyText, Texts, clean, prepare
from app.searches.events import Event, get_event, save_events
from app.searches.schemas import Review, ReviewIn, Search


class ReviewConflict(Conflict):
    """The event's review is not the one that `expected_revision` names."""

    code = "review_revision_conflict"

    @classmethod
    def of(cls, event: Event) -> "ReviewConflict":
        return cls(
            f"The review of {event.event_id!r} is at revision {event.review_revision}. "
            "Read it, and give that as expected_revision if it should still be replaced.",
            [{"review_revision": event.review_revision}],
        )


class Verdict(NamedTuple):
    review: str  # JSON, the same for reviews that say the same
    pairs: list[Texts]
    metadata: list[dict[str, Any]]  # of each pair's positive result

    @property
    def digest(self) -> bytes:
        """It covers the pairs, since another search may have a deleted event's id and review."""
        digests = b"".join(texts[0] for texts in self.pairs)
        return sha256(self.review.encode() + digests).digest()[:16]


def judge(search: Search, review: Review, limits: Limits) -> Verdict:
    """Raises if the review does not fit the search."""
    most = limits.max_text_chars
    found = {result.rank: result.text for result in search.results}
    if unknown := [one.rank for one in review.judgments if one.rank not in found]:
        raise InvalidRequest(f"The search has no result at rank {unknown[0]}. Check the ranks.")
    missing = [_positive(text, "missing positive", most) for text in review.missing_positives]
    relevant = [
        _positive(found[one.rank], f"relevant result at rank {one.rank}", most)
        for one in review.judgments
        if one.relevant
    ]
    described = {result.rank: result.metadata or {} for result in search.results}
    metadata = [described[one.rank] for one in review.judgments if one.relevant]
    positives: dict[str, dict[str, Any]] = {}
    for positive, its_metadata in zip_longest(relevant + missing, metadata):
        positives.setdefault(positive, its_metadata or {})
    others = (clean(found[j.rank], "result", most) for j in review.judgments if not j.relevant)
    # A passage that came back twice may have been judged both ways. It is no negative of itself.
    negative = next((t for t in map(bytes.decode, others) if t and t not in positives), None)
    plain = Review(judgments=review.judgments, missing_positives=list(dict.fromkeys(missing)))
    pairs = [prepare(search.query, positive, negative, most) for positive in positives]
    return Verdict(plain.model_dump_json(), pairs, list(positives.values()))


def revise(event: Event, verdict: Verdict, reviewer: str | None) -> None:
    if verdict.review != event.review:
        event.review, event.review_revision = verdict.review, event.review_revision + 1
        event.reviewer = reviewer


def save_review(
    session: Session, dataset_id: int, event_id: str, review: ReviewIn, limits: Limits
) -> Event:
    lock_open_dataset(session, dataset_id)
    event = get_event(session, dataset_id, event_id)
    if review.expected_revision not in (None, event.review_revision):
        raise ReviewConflict.of(event)
    revise(event, judge(event.content, review, limits), review.identity_id)
    save_events(session, dataset_id, [event])
    return event


def _positive(text: str, role: str, max_chars: int) -> str:
    if stored := clean(text, role, max_chars):
        return stored.decode()
    raise EmptyText(f"The {role} is empty, so it gives no pair. Leave it out of the review.")
