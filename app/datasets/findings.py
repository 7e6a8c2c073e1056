"""What audits found. It lives beside the pairs because every change to one must update it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.datasets.models import Finding, TagIds
from app.db.dialect import among


def follow_tags(
    session: Session, dataset_id: int, changes: Mapping[tuple[TagIds, TagIds], list[int]]
) -> None:
    """Removing a finding's tag keeps the pair, and putting the tag back opens the finding again."""
    if not (changes and _has_findings(session, dataset_id)):
        return
    pair_ids = defaultdict[tuple[int, bool], list[int]](list)
    for (old, new), ids in changes.items():
        for tag_id in set(old) ^ set(new):
            pair_ids[tag_id, tag_id in old] += ids
    for (tag_id, was_removed), ids in pair_ids.items():
        of_tag = update(Finding).filter_by(dataset_id=dataset_id, tag_id=tag_id)
        these = of_tag.where(among(session, Finding.pair_id, ids))
        session.connection().execute(these.values(kept=was_removed))


def forget(session: Session, dataset_id: int, pair_ids: Sequence[int]) -> dict[int, set[int]]:
    """Drop what was found of these pairs' texts, or by comparing with them.

    Returns the tags that are no longer due, by pair id. A pair that a person kept stays kept.
    """
    if not _has_findings(session, dataset_id):
        return {}
    own, compared = (among(session, key, pair_ids) for key in (Finding.pair_id, Finding.related_id))
    drop = delete(Finding).filter_by(dataset_id=dataset_id)
    undue = defaultdict[int, set[int]](set)
    for these in (drop.where(own), drop.where(compared, ~Finding.kept)):
        gone = these.returning(Finding.pair_id, Finding.tag_id, Finding.kept)
        for pair_id, tag_id, kept in session.connection().execute(gone):
            if tag_id and not kept:
                undue[pair_id].add(tag_id)
    unlink = update(Finding).filter_by(dataset_id=dataset_id).where(compared)
    session.connection().execute(unlink.values(related_id=None))
    return undue


def _has_findings(session: Session, dataset_id: int) -> bool:
    any_one = select(Finding.pair_id).filter_by(dataset_id=dataset_id).limit(1)
    return session.connection().scalar(any_one) is not None
