"""Changes that people make to pairs they have looked at, guarded by revisions."""

from collections.abc import Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import Conflict, NotFound
from app.core.settings import Limits
from app.datasets import tags, writer
from app.datasets.metadata import pack_metadata, unpack_metadata
from app.datasets.models import Dataset, Origin, Pair
from app.datasets.schemas import PairChange, PairIn, PairTags
from app.datasets.service import lock_open_dataset
from app.datasets.suppliers import pairs_among
from app.datasets.texts import prepare


class RevisionConflict(Conflict):
    """The pair has changed since `expected_revision`. `details` has each stale pair's revision."""

    code = "embedding_example_revision_conflict"


class DuplicatePair(Conflict):
    """Another pair of the dataset has these three texts. `details` has its id."""

    code = "embedding_example_duplicate"


def get_pairs(session: Session, dataset_id: int, ids: list[int]) -> list[Pair]:
    """As they are now, in the order asked for."""
    wanted = select(Pair).where(Pair.dataset_id == dataset_id, Pair.id.in_(ids))
    fresh = wanted.execution_options(populate_existing=True)
    found = {pair.id: pair for pair in session.scalars(fresh)}
    if unknown := set(ids) - found.keys():
        raise NotFound(f"The dataset has no pair with the id {min(unknown)}. List its pairs again.")
    return [found[pair_id] for pair_id in ids]


def get_pair(session: Session, dataset_id: int, pair_id: int) -> Pair:
    return get_pairs(session, dataset_id, [pair_id])[0]


def save_pair(session: Session, dataset: Dataset, new: PairIn, limits: Limits) -> tuple[Pair, bool]:
    """The pair, and whether it is new. One that was there gains the tags and metadata."""
    texts = prepare(new.anchor, new.positive, new.negative, limits.max_text_chars)
    origin = Origin(new.origin)
    marks = [tags.feedback_tag(session, dataset.project_id)] if origin == Origin.PLAYGROUND else []
    tags.hold_tags(session, dataset.project_id, new.tag_ids)
    row = texts, tags.for_one_pair(new.tag_ids + marks), pack_metadata(new.metadata)
    written = writer.write_pairs(session, dataset.id, [row], origin)
    if written.refused:
        raise written.refused[0]
    return get_pair(session, dataset.id, written.id_of(texts[0])), bool(written.created)


def change_pair(
    session: Session, dataset: Dataset, pair_id: int, change: PairChange, limits: Limits
) -> Pair:
    tags.hold_tags(session, dataset.project_id, change.tag_ids or ())
    [pair] = lock_current(session, dataset.id, {pair_id: change.expected_revision})
    texts = prepare(
        pair.anchor if change.anchor is None else change.anchor,
        pair.positive if change.positive is None else change.positive,
        change.negative if "negative" in change.model_fields_set else pair.negative,
        limits.max_text_chars,
    )
    twin = writer.find_pairs(session, dataset.id, [texts[0]]).get(texts[0])
    if twin and twin.id != pair.id:
        raise DuplicatePair(
            f"Pair {twin.id} has these texts already. Keep that one, and delete this one.",
            [{"example_id": twin.id}],
        )
    tag_ids = pair.tag_ids if change.tag_ids is None else tags.for_one_pair(change.tag_ids)
    metadata = unpack_metadata(pair.packed_metadata) if change.metadata is None else change.metadata
    writer.edit_pair(session, pair, texts, tag_ids, pack_metadata(metadata))
    return get_pair(session, dataset.id, pair_id)


def delete_pair(session: Session, dataset_id: int, pair_id: int, expected: int | None) -> None:
    lock_current(session, dataset_id, {pair_id: expected})
    writer.delete_pairs(session, dataset_id, [pair_id])


def replace_tags(session: Session, dataset: Dataset, items: list[PairTags]) -> list[Pair]:
    tags.hold_tags(session, dataset.project_id, {tag for item in items for tag in item.tag_ids})
    expected = {item.example_id: item.expected_revision for item in items}
    changes = [
        writer.Retag(pair.id, pair.tag_ids, tags.for_one_pair(item.tag_ids))
        for pair, item in zip(lock_current(session, dataset.id, expected), items, strict=True)
    ]
    writer.retag(session, dataset.id, changes)
    return get_pairs(session, dataset.id, list(expected))


def require_revisions(session: Session, dataset_id: int, expected: Mapping[int, int]) -> None:
    """`expected` has the revision that each pair must have, by id. A missing pair passes."""
    if not expected:
        return
    now = select(Pair.id, Pair.revision).where(pairs_among(session, dataset_id, list(expected)))
    found = sorted(session.connection().execute(now))
    if stale := [(pair_id, at) for pair_id, at in found if at != expected[pair_id]]:
        first, revision = stale[0]
        raise RevisionConflict(
            f"Pair {first} is at revision {revision}, not {expected[first]}, "
            "so nothing was changed. Read it again, and repeat the change if it still applies.",
            [{"example_id": pair_id, "revision": at} for pair_id, at in stale],
        )


def lock_current(
    session: Session, dataset_id: int, expected: Mapping[int, int | None]
) -> list[Pair]:
    """`expected` has the revision that each pair must have, or None for any."""
    lock_open_dataset(session, dataset_id)
    pairs = get_pairs(session, dataset_id, list(expected))
    require_revisions(session, dataset_id, {key: at for key, at in expected.items() if at})
    return pairs
