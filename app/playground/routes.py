from app.core.runtime import Runtime
from app.datasets.models import Dataset
from app.datasets.paths import DATASET
from app.http.routing import Router
from app.jobs.waiting import MAX_WAIT_SECONDS, preferences, seconds_to_wait
from app.jobs.wakeups import Waker
from app.playground.schemas import SearchOut, SearchQuery
from app.playground.service import Searcher

router = Router("playground")

_PREFER = (
    f"`wait=N` waits for an index that is behind, for {MAX_WAIT_SECONDS} s at most. "
    "`wait=0` never waits."
)


@router.get(f"{DATASET}/search", headers={"Prefer": _PREFER})
def search_passages(
    runtime: Runtime, waker: Waker, dataset: Dataset, query: SearchQuery
) -> SearchOut:
    """Search the dataset's distinct positives, negatives and corpus, the best match first.

    The index follows the pairs by itself. A search waits a moment for a small change; after a
    large one it answers from the index as it is, and `index.behind` says so.
    """
    wait = seconds_to_wait() if preferences().keys() & {"wait", "respond-async"} else None
    return Searcher(runtime, waker, dataset.id).search(query, wait)
