"""Projects. Each is made with its default dataset."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, contains_eager

from app.accounts.service import Caller
from app.core.errors import NotFound
from app.datasets.models import Dataset, Project
from app.datasets.names import fold
from app.datasets.schemas import ProjectOut
from app.db.dialect import upsert
from app.http.pagination import Page, PageQuery, fetch_page

DEFAULT_DATASET = "Default"
DELETED = "\x1fdeleted "  # stands in for a name or slug, none of which can begin so


def ensure_project(session: Session, owner_id: int, slug: str) -> bool:
    """Whether the project is new."""
    insert = upsert(session, Project).values(owner_id=owner_id, slug=slug)
    project_id = session.scalar(insert.on_conflict_do_nothing().returning(Project.id))
    if project_id is not None:
        name, folded = DEFAULT_DATASET, fold(DEFAULT_DATASET)
        session.add(Dataset(project_id=project_id, name=name, folded_name=folded, is_default=True))
    return project_id is not None


def datasets_of(owner_id: int) -> Select[Dataset]:
    """With their projects loaded."""
    datasets = select(Dataset).join(Dataset.project).options(contains_eager(Dataset.project))
    return datasets.where(Project.owner_id == owner_id, Dataset.deleted_at.is_(None))


def default_dataset(session: Session, caller: Caller, owner_slug: str, slug: str) -> Dataset:
    found = datasets_of(caller.owner_id).where(Project.slug == slug, Dataset.is_default)
    dataset = session.scalar(found) if owner_slug == caller.owner_slug else None
    if dataset is None:
        raise NotFound("There is no such project. GET /api/v1/projects lists them.")
    return dataset


def list_projects(session: Session, caller: Caller, query: PageQuery) -> Page[ProjectOut]:
    defaults = datasets_of(caller.owner_id).where(Dataset.is_default)
    datasets, cursor = fetch_page(session, defaults, Dataset.project_id, query)
    return Page[ProjectOut](data=[describe(caller, one) for one in datasets], next_cursor=cursor)


def describe(caller: Caller, default: Dataset) -> ProjectOut:
    slug = default.project.slug
    return ProjectOut(owner_slug=caller.owner_slug, slug=slug, default_dataset_id=default.id)


def lock_project(session: Session, project_id: int) -> None:
    """Held while its datasets or tags are counted or named. Take it before a dataset's lock."""
    project = select(Project.slug).where(Project.id == project_id)
    slug = session.scalar(project.with_for_update(key_share=True))
    if slug is None or slug.startswith(DELETED):
        raise NotFound("The project has been deleted.")
