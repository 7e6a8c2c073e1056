"""A project's tags. Resolve them before locking a dataset."""

from collections.abc import Collection, Iterable

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from app.core.errors import Conflict, NotFound
from app.datasets.counts import counts_of
from app.datasets.models import Dataset, Facet, PairCount, Tag, TagIds
from app.datasets.names import fold
from app.datasets.schemas import TagOut
from app.datasets.service import list_datasets, lock_open_dataset, lock_project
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


class TagNameTaken(Conflict):
    """The project has a tag of that name, perhaps in another letter case."""

    code = "tag_name_taken"


class TagProtected(Conflict):
    """`retrieval_feedback` cannot be renamed."""

    code = "tag_protected"


class TagInUse(Conflict):
    """A pair has the tag, in some dataset of the project."""

    code = "tag_in_use"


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


def require_tags(session: Session, dataset_id: int, ids: Collection[int]) -> None:
    """Check that these are tags of the dataset's project, without holding them."""
    if ids:
        project_id = select(Dataset.project_id).filter_by(id=dataset_id).scalar_subquery()
        known = session.scalars(select(Tag.id).where(Tag.project_id == project_id))
        if unknown := set(ids) - set(known):
            raise no_such_tag(min(unknown))


def no_such_tag(tag_id: int) -> NotFound:
    return NotFound(f"The project has no tag with the id {tag_id}. GET …/tags lists them.")


def for_one_pair(ids: Iterable[int]) -> TagIds:
    tags = tuple(sorted(set(ids)))
    if len(tags) > MAX_TAGS_ON_PAIR:
        raise TagLimitReached.on_pair()
    return tags


def create_tag(session: Session, dataset: Dataset, name: str) -> tuple[TagOut, bool]:
    """The tag, and whether it is new."""
    lock_project(session, dataset.project_id)
    missing = missing_tags(session, dataset.project_id, [name])
    tag_id = ensure_tags(session, dataset.project_id, [name])[name]
    lock_open_dataset(session, dataset.id)
    return next(tag for tag in list_tags(session, dataset) if tag.id == tag_id), bool(missing)


def rename_tag(session: Session, project_id: int, tag_id: int, name: str) -> Tag:
    lock_project(session, project_id)
    tag = _lock_tag(session, project_id, tag_id)
    if tag.folded_name == FEEDBACK_TAG and name != tag.name:
        raise TagProtected(f"Promotions find {tag.name!r} by its name, so it cannot be renamed.")
    other = session.scalar(select(Tag).filter_by(project_id=project_id, folded_name=fold(name)))
    if other and other is not tag:
        raise TagNameTaken(f"A tag is named {other.name!r} already. Pick another name.")
    tag.name, tag.folded_name = name, fold(name)
    return tag


def delete_tag(session: Session, project_id: int, tag_id: int) -> None:
    tag = _lock_tag(session, project_id, tag_id)
    names = {dataset.id: dataset.name for dataset in list_datasets(session, project_id)}
    of_tag = PairCount.facet == Facet.TAG, PairCount.value == str(tag_id)
    counts = PairCount.dataset_id.in_(names), *of_tag
    if used := session.scalars(select(PairCount).where(*counts, PairCount.count > 0)).first():
        raise TagInUse(
            f"The tag {tag.name!r} is on {used.count:,} of the pairs in the dataset "
            f"{names[used.dataset_id]!r}. Remove it from them first."
        )
    session.execute(delete(PairCount).where(*counts))
    session.delete(tag)


def _lock_tag(session: Session, project_id: int, tag_id: int) -> Tag:
    """Waits for every transaction that may be putting the tag on a pair."""
    tag = session.scalar(select(Tag).filter_by(project_id=project_id, id=tag_id).with_for_update())
    if tag is None:
        raise no_such_tag(tag_id)
    return tag


def _create_missing(session: Session, project_id: int, names: Collection[str]) -> None:
    lock_project(session, project_id)
    for name in missing_tags(session, project_id, names):
        session.execute(
            insert(Tag).values(project_id=project_id, name=name, folded_name=fold(name))
        )
