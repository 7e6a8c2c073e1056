"""One update of a dataset's index. Searches see all of it or none."""

from collections.abc import Iterator, Sequence

from app.datasets import changelog
from app.datasets.changelog import Watermark
from app.jobs.run import JobRun
from app.playground import passages, stored
from app.playground.copies import Draft, LocalCopy
from app.playground.engine import PassageIndex
from app.playground.passages import Passage
from app.playground.updating import update

READING_SHARE = 0.9
# Removed passages go on counting in BM25 and taking room. Past this share, the index starts anew.
MAX_REMOVED_SHARE = 0.25


def bring_up_to_date(run: JobRun, dataset_id: int) -> None:
    """What changes meanwhile is after `goal`, so the next update reads it again."""
    runtime, copy = run.runtime, LocalCopy(run.runtime, dataset_id)
    with runtime.db.read() as session:
        goal = changelog.current_watermark(session, dataset_id)
    with copy.draft(f"{run.job.id}-{run.job.attempts}") as draft:
        due = _start(run, dataset_id, draft)
        update(PassageIndex(draft.folder), _read(run, dataset_id, sorted(due)))
        files = draft.store()
        with run.step() as step:
            unused = stored.replace(step.session, dataset_id, files, goal)
        with copy.lock():
            copy.match(files, built_in=draft.folder)
    with run.step() as step:
        step.finish()
    for key in unused:
        runtime.storage.delete(key)


def _start(run: JobRun, dataset_id: int, draft: Draft) -> set[int]:
    """Fill the draft with the index so far, if that is worth it. Gives the blocks to read."""
    since, changed = Watermark(), set[int]()
    with stored.open_index(run.runtime, dataset_id) as opened, run.runtime.db.read() as session:
        if opened:
            found = changelog.changed_blocks(session, dataset_id, opened.moment)
            if opened.index.share_removed(len(found)) <= MAX_REMOVED_SHARE:
                draft.start_from(opened.files)
                since, changed = opened.moment, found
    with run.runtime.db.read() as session:
        return changed | changelog.grown_blocks(session, dataset_id, since)


def _read(
    run: JobRun, dataset_id: int, due: Sequence[int]
) -> Iterator[tuple[int, Sequence[Passage]]]:
    for done, block in enumerate(due):
        run.report("indexing", done, len(due), READING_SHARE * done / len(due))
        with run.runtime.db.read() as session:
            found = passages.of_block(session, dataset_id, block)
        yield block, found
