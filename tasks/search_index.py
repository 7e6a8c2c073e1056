"""Brings a dataset's search index up to date. Searches see all of an update or none."""

from collections.abc import Iterator, Sequence

from app.datasets import changelog
from app.datasets.changelog import Watermark
from app.jobs.run import Interrupted, JobRun
from app.playground import deleting, index_store, indexer
from app.playground.engine import PassageIndex
from app.playground.index_store import Draft, LocalCopy
from app.playground.indexer import IndexedText
from app.playground.service import INDEX_JOB
from tasks.registry import handles

READING_SHARE = 0.9
# Removed passages go on counting in BM25 and taking room. Past this share, the index starts anew.
MAX_REMOVED_SHARE = 0.25


@handles(INDEX_JOB)
def index_passages(run: JobRun) -> None:
    """What changes meanwhile is after `goal`, so the next update reads it again."""
    dataset_id = INDEX_JOB.params_of(run.job).dataset_id
    runtime, copy = run.runtime, LocalCopy(run.runtime, dataset_id)
    with runtime.db.read() as session:
        goal = changelog.current_watermark(session, dataset_id)
    with copy.draft(f"{run.job.id}-{run.job.attempts}") as draft:
        due = _start(run, dataset_id, draft)
        indexer.update(PassageIndex(draft.folder), _read(run, dataset_id, sorted(due)))
        files = draft.store()
        try:
            with run.step() as step:
                unused = index_store.replace(step.session, dataset_id, files, goal)
        except Interrupted:  # perhaps by an erasure, whose texts these files hold
            deleting.discard_unnamed(runtime, dataset_id, files)
            raise
        with copy.lock():
            copy.match(files, built_in=draft.folder)
    with run.step() as step:
        step.finish()
    for key in unused:
        runtime.storage.delete(key)


def _start(run: JobRun, dataset_id: int, draft: Draft) -> set[int]:
    """Fill the draft with the index so far, if that is worth it. Returns the blocks to read."""
    since = Watermark()
    with (
        index_store.open_index(run.runtime, dataset_id) as opened,
        run.runtime.db.read() as session,
    ):
        if opened:
            found = changelog.changed_blocks(session, dataset_id, opened.watermark)
            if opened.index.share_removed(len(found)) <= MAX_REMOVED_SHARE:
                draft.start_from(opened.files)
                since = opened.watermark
    with run.runtime.db.read() as session:
        changed = changelog.changed_blocks(session, dataset_id, since)  # the corpus's are here
        return changed | changelog.grown_blocks(session, dataset_id, since)


def _read(
    run: JobRun, dataset_id: int, due: Sequence[int]
) -> Iterator[tuple[int, Sequence[IndexedText]]]:
    for done, block in enumerate(due):
        run.report("indexing", done, len(due), READING_SHARE * done / len(due))
        with run.runtime.db.read() as session:
            found = indexer.of_block(session, dataset_id, block)
        yield block, found
