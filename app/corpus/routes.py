from app.corpus import service
from app.corpus.schemas import CorpusPassageOut, CorpusQuery
from app.datasets.models import Dataset
from app.datasets.paths import DATASET
from app.db.engine import Database
from app.http.pagination import CountedPage
from app.http.routing import Router

router = Router("corpus")


@router.get(f"{DATASET}/corpus")
def list_corpus(
    db: Database, dataset: Dataset, query: CorpusQuery
) -> CountedPage[CorpusPassageOut]:
    """List the passages of the corpus, oldest first. An import with `into=corpus` adds them."""
    with db.snapshot() as session:
        return service.list_passages(session, dataset.id, query)
