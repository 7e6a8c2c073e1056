from app.core.errors import FeedlineError
from app.core.settings import Limits
from app.datasets import bulk, listing, pairs, suppliers
from app.datasets.bulk import CountChanged, ImportIsSync, SuppliersUnknown
from app.datasets.metadata import InvalidMetadata
from app.datasets.models import Dataset
from app.datasets.pairs import DuplicatePair, RevisionConflict
from app.datasets.paths import DATASET
from app.datasets.schemas import (
    BulkChange,
    PairChange,
    PairGuard,
    PairIn,
    PairOut,
    PairQuery,
    SupplierOut,
    TagBatch,
)
from app.datasets.service import DatasetArchived
from app.datasets.tags import TagLimitReached
from app.datasets.texts import TEXT_ERRORS
from app.db.engine import Database
from app.http.pagination import CountedPage, Page, PageQuery
from app.http.routing import Reply, Router
from app.jobs.intake import QUEUES, Accepted, Intake

router = Router("pairs")

PAIRS = f"{DATASET}/examples"
PAIR = f"{PAIRS}/<id:example_id>"

_OF_ANY_WRITE: list[type[FeedlineError]] = [DatasetArchived, TagLimitReached]


@router.get(PAIRS)
def list_pairs(db: Database, dataset: Dataset, query: PairQuery) -> CountedPage[PairOut]:
    """List pairs, oldest first."""
    with db.snapshot() as session:
        return listing.list_pairs(session, dataset.id, query)


@router.post(PAIRS, statuses=[201, 200], errors=[*TEXT_ERRORS, InvalidMetadata, *_OF_ANY_WRITE])
def save_pair(db: Database, limits: Limits, dataset: Dataset, body: PairIn) -> Reply[PairOut]:
    """Add a pair.

    If it is there already, it keeps its origin and gains the tags and metadata.
    """
    with db.write() as session:
        pair, created = pairs.save_pair(session, dataset, body, limits)
    return Reply(PairOut.model_validate(pair), 201 if created else 200)


@router.get(PAIR)
def get_pair(db: Database, dataset: Dataset, example_id: int) -> PairOut:
    """Read a pair."""
    with db.read() as session:
        return PairOut.model_validate(pairs.get_pair(session, dataset.id, example_id))


@router.get(f"{PAIR}/suppliers")
def list_suppliers(
    db: Database, dataset: Dataset, example_id: int, query: PageQuery
) -> Page[SupplierOut]:
    """List who supplies a pair. A withdrawal deletes it only when none is left."""
    with db.snapshot() as session:
        pair = pairs.get_pair(session, dataset.id, example_id)
        return suppliers.list_suppliers(session, pair, query)


@router.put(
    PAIR, errors=[RevisionConflict, DuplicatePair, *TEXT_ERRORS, InvalidMetadata, *_OF_ANY_WRITE]
)
def change_pair(
    db: Database, limits: Limits, dataset: Dataset, example_id: int, body: PairChange
) -> PairOut:
    """Change a pair's texts, tags or metadata."""
    with db.write() as session:
        return PairOut.model_validate(pairs.change_pair(session, dataset, example_id, body, limits))


@router.delete(PAIR, errors=[RevisionConflict, DatasetArchived])
def delete_pair(db: Database, dataset: Dataset, example_id: int, query: PairGuard) -> None:
    """Delete a pair."""
    with db.write() as session:
        pairs.delete_pair(session, dataset.id, example_id, query.expected_revision)


@router.post(f"{PAIRS}/tags", errors=[RevisionConflict, *_OF_ANY_WRITE])
def replace_tags(db: Database, dataset: Dataset, body: TagBatch) -> Page[PairOut]:
    """Replace the tags of up to 100 pairs: of all of them, or of none."""
    with db.write() as session:
        changed = pairs.replace_tags(session, dataset, body.items)
    return Page[PairOut].model_validate({"data": changed})


@router.post(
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
