"""Bringing a dataset's search index up to date."""

from app.jobs.run import JobRun
from app.playground.catching_up import INDEX_JOB
from tasks.registry import handles


@handles(INDEX_JOB)
def index_passages(run: JobRun) -> None:
    from app.playground.indexing import bring_up_to_date  # tantivy loads in a worker that indexes

    bring_up_to_date(run, INDEX_JOB.params_of(run.job).dataset_id)
