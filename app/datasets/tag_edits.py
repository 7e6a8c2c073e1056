"""Making, renaming and deleting one tag."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.errors import Conflict
from app.datasets import tags
from app.datasets.models import Dataset, Facet, PairCount, Tag
from app.datasets.names import fold
from app.datasets.projects import lock_project
from app.datasets.schemas import TagOut
from app.datasets.service import list_datasets, lock_open_dataset


class TagNameTaken(Conflict):
    """The project has a tag of that name, perhaps in another letter case."""

    code = "tag_name_taken"


class TagProtected(Conflict):
    """`retrieval_feedback` cannot be renamed."""

    code = "tag_protected"


class TagInUse(Conflict):
    """A pair has the tag, in some dataset of the project."""

    code = "tag_in_use"


def create_tag(session: Session, dataset: Dataset, name: str) -> tuple[TagOut, bool]:
    """The tag, and whether it is new."""
    lock_project(session, dataset.project_id)
    missing = tags.missing_tags(session, dataset.project_id, [name])
    tag_id = tags.ensure_tags(session, dataset.project_id, [name])[name]
    lock_open_dataset(session, dataset.id)
    return next(tag for tag in tags.list_tags(session, dataset) if tag.id == tag_id), bool(missing)


def rename_tag(session: Session, project_id: int, tag_id: int, name: str) -> Tag:
    lock_project(session, project_id)
    tag = _lock_tag(session, project_id, tag_id)
    if tag.folded_name == tags.FEEDBACK_TAG and name != tag.name:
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
        raise tags.no_such_tag(tag_id)
    return tag
