from app.core.database import Database
from app.core.paging import CountedPage, Page
from app.core.routing import Router
from app.datasets import listing, tags
from app.datasets.models import Dataset
from app.datasets.paths import DATASET
from app.datasets.schemas import PairOut, PairQuery, TagOut

router = Router("pairs")


@router.get(f"{DATASET}/examples")
def list_pairs(db: Database, dataset: Dataset, query: PairQuery) -> CountedPage[PairOut]:
    """List pairs, oldest first."""
    with db.snapshot() as session:
        return listing.list_pairs(session, dataset.id, query)


@router.get(f"{DATASET}/tags")
def list_tags(db: Database, dataset: Dataset) -> Page[TagOut]:
    """List all of the project's tags, counted in this dataset."""
    with db.read() as session:
        return Page[TagOut](data=tags.list_tags(session, dataset))
