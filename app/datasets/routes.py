from app.accounts.service import Caller
from app.datasets import service, sources, tags
from app.datasets.models import Dataset, Project
from app.datasets.paths import DATASET, PROJECT, PROJECTS
from app.datasets.schemas import (
    DatasetList,
    DatasetOut,
    Named,
    ProjectIn,
    ProjectOut,
    SourceOut,
    TagName,
    TagOut,
)
from app.datasets.service import DatasetArchived, DatasetBusy, DatasetLimitReached, DatasetNameTaken
from app.datasets.tags import TagInUse, TagLimitReached, TagNameTaken, TagProtected
from app.db.engine import Database
from app.http.pagination import Page, PageQuery
from app.http.routing import Reply, Router

router = Router("datasets")
tag_router = Router("tags")

TAG = f"{PROJECT}/tags/<id:tag_id>"


@router.get(PROJECTS)
def list_projects(db: Database, caller: Caller, query: PageQuery) -> Page[ProjectOut]:
    """List projects."""
    with db.read() as session:
        return service.list_projects(session, caller, query)


@router.post(PROJECTS, statuses=[201, 200])
def create_project(db: Database, caller: Caller, body: ProjectIn) -> Reply[ProjectOut]:
    """Make a project and its default dataset, unless it is there."""
    with db.write() as session:
        created = service.ensure_project(session, caller.owner_id, body.slug)
        default = service.default_dataset(session, caller, caller.owner_slug, body.slug)
    return Reply(service.describe_project(caller, default), 201 if created else 200)


@router.get(PROJECT)
def get_project(db: Database, caller: Caller, owner_slug: str, project_slug: str) -> ProjectOut:
    """Read a project."""
    with db.read() as session:
        default = service.default_dataset(session, caller, owner_slug, project_slug)
    return service.describe_project(caller, default)


@router.get(f"{PROJECT}/datasets")
def list_datasets(db: Database, project: Project) -> DatasetList:
    """List all of a project's datasets, archived ones too."""
    with db.read() as session:
        datasets = service.describe(session, service.list_datasets(session, project.id))
    return DatasetList(data=datasets, max_datasets=service.MAX_DATASETS)


@router.post(f"{PROJECT}/datasets", statuses=[201], errors=[DatasetNameTaken, DatasetLimitReached])
def create_dataset(db: Database, project: Project, body: Named) -> DatasetOut:
    """Make a dataset."""
    with db.write() as session:
        dataset = service.create_dataset(session, project.id, body.name)
        return service.describe(session, [dataset])[0]


@router.get(DATASET)
def get_dataset(db: Database, dataset: Dataset) -> DatasetOut:
    """Read a dataset."""
    with db.read() as session:
        return service.describe(session, [dataset])[0]


@router.put(DATASET, errors=[DatasetNameTaken, DatasetArchived])
def rename_dataset(db: Database, dataset: Dataset, body: Named) -> DatasetOut:
    """Rename a dataset."""
    with db.write() as session:
        return service.describe(session, [service.rename_dataset(session, dataset, body.name)])[0]


@router.post(f"{DATASET}/archive", errors=[DatasetBusy])
def archive_dataset(db: Database, dataset: Dataset) -> DatasetOut:
    """Close a dataset to writes.

    It can still be read, frozen and exported.
    """
    with db.write() as session:
        return service.describe(session, [service.archive_dataset(session, dataset.id)])[0]


@router.post(f"{DATASET}/unarchive")
def unarchive_dataset(db: Database, dataset: Dataset) -> DatasetOut:
    """Open a dataset to writes again."""
    with db.write() as session:
        return service.describe(session, [service.unarchive_dataset(session, dataset.id)])[0]


@router.get(f"{DATASET}/sources")
def list_sources(db: Database, dataset: Dataset, query: PageQuery) -> Page[SourceOut]:
    """List the sources that the dataset is kept in step with."""
    with db.read() as session:
        return sources.list_sources(session, dataset.id, query)


@tag_router.get(f"{DATASET}/tags")
def list_tags(db: Database, dataset: Dataset) -> Page[TagOut]:
    """List all of the project's tags, counted in this dataset."""
    with db.read() as session:
        return Page[TagOut](data=tags.list_tags(session, dataset))


@tag_router.post(f"{DATASET}/tags", statuses=[201, 200], errors=[TagLimitReached, DatasetArchived])
def create_tag(db: Database, dataset: Dataset, body: Named) -> Reply[TagOut]:
    """Make a tag in the project, unless it is there in some letter case."""
    with db.write() as session:
        tag, created = tags.create_tag(session, dataset, body.name)
    return Reply(tag, 201 if created else 200)


@tag_router.put(TAG, errors=[TagNameTaken, TagProtected])
def rename_tag(db: Database, project: Project, tag_id: int, body: Named) -> TagName:
    """Rename a tag."""
    with db.write() as session:
        return TagName.model_validate(tags.rename_tag(session, project.id, tag_id, body.name))


@tag_router.delete(TAG, errors=[TagInUse])
def delete_tag(db: Database, project: Project, tag_id: int) -> None:
    """Delete a tag that no pair has."""
    with db.write() as session:
        tags.delete_tag(session, project.id, tag_id)
