from app.accounts.service import Caller
from app.core.errors import FeedlineError
from app.core.settings import Limits
from app.datasets import bulk, listing, pairs, service, sources, suppliers, tags
from app.datasets.bulk import CountChanged, ImportIsSync, SuppliersUnknown
from app.datasets.metadata import InvalidMetadata
from app.datasets.models import Dataset, Project
from app.datasets.pairs import DuplicatePair, RevisionConflict
from app.datasets.paths import DATASET, PROJECT, PROJECTS
from app.datasets.schemas import (
    BulkChange,
    DatasetList,
    DatasetOut,
    Named,
    PairChange,
    PairGuard,
    PairIn,
    PairOut,
    PairQuery,
    ProjectIn,
    ProjectOut,
    SourceOut,
    SupplierOut,
    TagBatch,
    TagName,
    TagOut,
)
from app.datasets.service import DatasetArchived, DatasetBusy, DatasetLimitReached, DatasetNameTaken
from app.datasets.tags import TagInUse, TagLimitReached, TagNameTaken, TagProtected
from app.datasets.texts import TEXT_ERRORS
from app.db.engine import Database
from app.http.pagination import CountedPage, Page, PageQuery
from app.http.routing import Reply, Router
from app.jobs.intake import QUEUES, Accepted, Intake

router = Router("datasets")
tag_router = Router("tags")
pair_router = Router("pairs")

TAG = f"{PROJECT}/tags/<id:tag_id>"
PAIRS = f"{DATASET}/examples"
PAIR = f"{PAIRS}/<id:example_id>"

_OF_ANY_WRITE: list[type[FeedlineError]] = [DatasetArchived, TagLimitReached]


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


@pair_router.get(PAIRS)
def list_pairs(db: Database, dataset: Dataset, query: PairQuery) -> CountedPage[PairOut]:
    """List pairs, oldest first."""
    with db.snapshot() as session:
        return listing.list_pairs(session, dataset.id, query)


@pair_router.post(
    PAIRS, statuses=[201, 200], errors=[*TEXT_ERRORS, InvalidMetadata, *_OF_ANY_WRITE]
)
def save_pair(db: Database, limits: Limits, dataset: Dataset, body: PairIn) -> Reply[PairOut]:
    """Add a pair.

    If it is there already, it keeps its origin and gains the tags and metadata.
    """
    with db.write() as session:
        pair, created = pairs.save_pair(session, dataset, body, limits)
    return Reply(PairOut.model_validate(pair), 201 if created else 200)


@pair_router.get(PAIR)
def get_pair(db: Database, dataset: Dataset, example_id: int) -> PairOut:
    """Read a pair."""
    with db.read() as session:
        return PairOut.model_validate(pairs.get_pair(session, dataset.id, example_id))


@pair_router.get(f"{PAIR}/suppliers")
def list_suppliers(
    db: Database, dataset: Dataset, example_id: int, query: PageQuery
) -> Page[SupplierOut]:
    """List who supplies a pair. A withdrawal deletes it only when none is left."""
    with db.snapshot() as session:
        pair = pairs.get_pair(session, dataset.id, example_id)
        return suppliers.list_suppliers(session, pair, query)


@pair_router.put(
    PAIR, errors=[RevisionConflict, DuplicatePair, *TEXT_ERRORS, InvalidMetadata, *_OF_ANY_WRITE]
)
def change_pair(
    db: Database, limits: Limits, dataset: Dataset, example_id: int, body: PairChange
) -> PairOut:
    """Change a pair's texts, tags or metadata."""
    with db.write() as session:
        return PairOut.model_validate(pairs.change_pair(session, dataset, example_id, body, limits))


@pair_router.delete(PAIR, errors=[RevisionConflict, DatasetArchived])
def delete_pair(db: Database, dataset: Dataset, example_id: int, query: PairGuard) -> None:
    """Delete a pair."""
    with db.write() as session:
        pairs.delete_pair(session, dataset.id, example_id, query.expected_revision)


@pair_router.post(f"{PAIRS}/tags", errors=[RevisionConflict, *_OF_ANY_WRITE])
def replace_tags(db: Database, dataset: Dataset, body: TagBatch) -> Page[PairOut]:
    """Replace the tags of up to 100 pairs: of all of them, or of none."""
    with db.write() as session:
        changed = pairs.replace_tags(session, dataset, body.items)
    return Page[PairOut].model_validate({"data": changed})


@pair_router.post(
    f"{PAIRS}/bulk",
    statuses=QUEUES,
    errors=[CountChanged, RevisionConflict, ImportIsSync, SuppliersUnknown, *_OF_ANY_WRITE],
)
def queue_bulk_change(db: Database, intake: Intake, dataset: Dataset, body: BulkChange) -> Accepted:
    """Tag or delete all the pairs that match a filter, as a job.

    Deleting by `import_id` takes an import back. It leaves the pairs that have another supplier,
    and counts them as `kept`.
    """
    if not intake.key_is_known():
        with db.snapshot() as session:
            bulk.check(session, dataset.id, body)
    return intake.queue(lambda session: bulk.plan(session, dataset, body))
