"""Projects and their datasets: finding, naming, locking and archiving them."""

from collections.abc import Sequence

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session, contains_eager

from app.accounts.service import Caller
from app.core.errors import Conflict, NotFound
from app.datasets.counts import counts_of
from app.datasets.models import Dataset, Facet, Origin, Project
from app.datasets.names import fold
from app.datasets.schemas import DatasetOut, OriginCount, ProjectOut
from app.db import dialect
from app.http.pagination import Page, PageQuery, fetch_page
from app.jobs.service import has_unfinished_bulk_job

MAX_DATASETS = 20
DEFAULT_DATASET = "Default"
DELETED = "\x1fdeleted "  # stands in for a name or slug, none of which can begin so


class DatasetNameTaken(Conflict):
    """The project has a dataset of that name, perhaps in another letter case."""

    code = "dataset_name_taken"


class DatasetLimitReached(Conflict):
    """The project has 20 datasets, archived ones included."""

    code = "dataset_limit_reached"


class DatasetArchived(Conflict):
    """The dataset is archived, and takes no writes."""

    code = "dataset_archived"


class DatasetBusy(Conflict):
    """An import or another bulk job of the dataset has not ended."""

    code = "dataset_busy"


_BY_ID = select(Dataset).where(Dataset.id == bindparam("id"))
_LOCKED = _BY_ID.with_for_update(key_share=True).execution_options(populate_existing=True)


def ensure_project(session: Session, owner_id: int, slug: str) -> bool:
    """Whether the project is new. Each is made with its default dataset."""
    insert = dialect.upsert(session, Project).values(owner_id=owner_id, slug=slug)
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
    return Page[ProjectOut](
        data=[describe_project(caller, one) for one in datasets], next_cursor=cursor
    )


def describe_project(caller: Caller, default: Dataset) -> ProjectOut:
    slug = default.project.slug
    return ProjectOut(owner_slug=caller.owner_slug, slug=slug, default_dataset_id=default.id)


def lock_project(session: Session, project_id: int) -> None:
    """Held while its datasets or tags are counted or named. Take it before a dataset's lock."""
    project = select(Project.slug).where(Project.id == project_id)
    slug = session.scalar(project.with_for_update(key_share=True))
    if slug is None or slug.startswith(DELETED):
        raise NotFound("The project has been deleted.")


def get_dataset(
    session: Session, caller: Caller, owner_slug: str, project_slug: str, dataset_id: int
) -> Dataset:
    found = datasets_of(caller.owner_id).where(Project.slug == project_slug)
    dataset = session.scalar(found.where(Dataset.id == dataset_id))
    if dataset is None or owner_slug != caller.owner_slug:
        raise NotFound("There is no such dataset. GET …/datasets lists those of a project.")
    return dataset


def lock_dataset(session: Session, dataset_id: int) -> Dataset:
    """Every change to a dataset or its pairs holds this lock, so none of them can race."""
    dataset = lock_even_if_deleted(session, dataset_id)
    if dataset is None or dataset.deleted_at:
        raise NotFound("The dataset has been deleted.")
    return dataset


def lock_even_if_deleted(session: Session, dataset_id: int) -> Dataset | None:
    return session.scalar(_LOCKED, {"id": dataset_id})


def lock_open_dataset(session: Session, dataset_id: int) -> Dataset:
    return require_open(lock_dataset(session, dataset_id))


def require_open(dataset: Dataset) -> Dataset:
    if dataset.archived_at:
        raise DatasetArchived(f"The dataset {dataset.name!r} is archived. Unarchive it first.")
    return dataset


def list_datasets(session: Session, project_id: int) -> Sequence[Dataset]:
    of_project = select(Dataset).filter_by(project_id=project_id, deleted_at=None)
    return session.scalars(of_project.order_by(Dataset.id)).all()


def describe(session: Session, datasets: Sequence[Dataset]) -> list[DatasetOut]:
    counts = counts_of(session, Facet.ORIGIN, [dataset.id for dataset in datasets])
    return [_describe(dataset, counts[dataset.id]) for dataset in datasets]


def create_dataset(session: Session, project_id: int, name: str) -> Dataset:
    lock_project(session, project_id)
    others = list_datasets(session, project_id)
    _require_free(name, others)
    if len(others) >= MAX_DATASETS:
        raise DatasetLimitReached(
            f"A project holds {MAX_DATASETS} datasets, archived ones included. "
            "Delete or reuse one, or make another project."
        )
    dataset = Dataset(project_id=project_id, name=name, folded_name=fold(name), is_default=False)
    session.add(dataset)
    session.flush()
    return dataset


def rename_dataset(session: Session, dataset: Dataset, name: str) -> Dataset:
    lock_project(session, dataset.project_id)
    others = [one for one in list_datasets(session, dataset.project_id) if one.id != dataset.id]
    dataset = lock_open_dataset(session, dataset.id)
    _require_free(name, others)
    dataset.name, dataset.folded_name = name, fold(name)
    return dataset


def archive_dataset(session: Session, dataset_id: int) -> Dataset:
    dataset = lock_dataset(session, dataset_id)
    if dataset.archived_at is None:
        if has_unfinished_bulk_job(session, dataset_id):
            raise DatasetBusy("A job of this dataset has not ended. Wait for it, or cancel it.")
        dataset.archived_at = dialect.now(session)
    return dataset


def unarchive_dataset(session: Session, dataset_id: int) -> Dataset:
    dataset = lock_dataset(session, dataset_id)
    dataset.archived_at = None
    return dataset


def _require_free(name: str, others: Sequence[Dataset]) -> None:
    for other in others:
        if other.folded_name == fold(name):
            raise DatasetNameTaken(f"A dataset is named {other.name!r} already. Pick another name.")


def _describe(dataset: Dataset, counts: dict[str, int]) -> DatasetOut:
    return DatasetOut(
        id=dataset.id,
        name=dataset.name,
        is_default=dataset.is_default,
        archived_at=dataset.archived_at,
        ready_count=sum(counts.values()),
        origins=[
            OriginCount(origin=origin, label=origin.label, count=counts[origin])
            for origin in Origin
            if origin in counts
        ],
    )
