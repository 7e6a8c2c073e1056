"""A project's tags. Resolve them before locking a dataset."""

from collections.abc import Collection, Iterable

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from app.core.errors import Conflict, NotFound
from app.datasets.counts import counts_of
from app.datasets.models import Dataset, Facet, Tag, TagIds
from app.datasets.names import fold
from app.datasets.projects import lock_project
from app.datasets.schemas import TagOut
from app.db.dialect import among

MAX_TAGS = 256
MAX_TAGS_ON_PAIR = 32
FEEDBACK_TAG = "retrieval_feedback"


class TagLimitReached(Conflict):
    """A project holds 256 tags, and a pair 32."""

    code = "tag_limit_reached"

    @classmethod
    def on_pair(cls) -> "TagLimitReached":
        return cls(f"A pair holds {MAX_TAGS_ON_PAIR} tags at most. Remove one from it first.")


def list_tags(session: Session, dataset: Dataset) -> list[TagOut]:
    [counts] = counts_of(session, Facet.TAG, [dataset.id]).values()
    tags = select(Tag.id, Tag.name).where(Tag.project_id == dataset.project_id).order_by(Tag.id)
    return [
        TagOut(id=tag_id, name=name, count=counts.get(str(tag_id), 0))
        for tag_id, name in session.execute(tags)
    ]


def missing_tags(session: Session, project_id: int, names: Iterable[str]) -> list[str]:
    """Those of these names that are no tag yet. Raises if the project has no room for them."""
    known = set(session.scalars(select(Tag.folded_name).where(Tag.project_id == project_id)))
    missing: dict[str, str] = {}
    for name in names:
        if fold(name) not in known:
            missing.setdefault(fold(name), name)
    if missing and len(known) + len(missing) > MAX_TAGS:
        raise TagLimitReached(
            f"A project holds {MAX_TAGS} tags. This one has {len(known)}, and {len(missing):,} "
            "more would be needed. Use fewer, or delete tags that no pair has."
        )
    return list(missing.values())


def ensure_tags(session: Session, project_id: int, names: Collection[str]) -> dict[str, int]:
    """The id for each name, making the missing tags. None can be deleted until the commit."""
    folded = {name: fold(name) for name in names}
    ids: dict[str, int] = {}
    while not ids.keys() >= set(folded.values()):  # again only if one was deleted in between
        if missing_tags(session, project_id, names):
            _create_missing(session, project_id, names)
        tags = select(Tag.folded_name, Tag.id).where(Tag.project_id == project_id)
        tags = tags.where(Tag.folded_name.in_(folded.values()))
        ids = dict(session.execute(tags.with_for_update(read=True, key_share=True)).all())
    return {name: ids[folded[name]] for name in names}


def feedback_tag(session: Session, project_id: int) -> int:
    return ensure_tags(session, project_id, [FEEDBACK_TAG])[FEEDBACK_TAG]


def hold_tags(session: Session, project_id: int, ids: Collection[int]) -> None:
    """Check that these are tags of the project. None can be deleted until the commit."""
    if not ids:
        return
    tags = select(Tag.id).where(Tag.project_id == project_id)
    tags = tags.where(among(session, Tag.id, list(ids))).with_for_update(read=True, key_share=True)
    if unknown := set(ids) - set(session.scalars(tags)):
        raise no_such_tag(min(unknown))


def no_such_tag(tag_id: int) -> NotFound:
    return NotFound(f"The project has no tag with the id {tag_id}. GET …/tags lists them.")


def for_one_pair(ids: Iterable[int]) -> TagIds:
    tags = tuple(sorted(set(ids)))
    if len(tags) > MAX_TAGS_ON_PAIR:
        raise TagLimitReached.on_pair()
    return tags


def _create_missing(session: Session, project_id: int, names: Collection[str]) -> None:
    lock_project(session, project_id)
    for name in missing_tags(session, project_id, names):
        session.execute(
            insert(Tag).values(project_id=project_id, name=name, folded_name=fold(name))
        )
