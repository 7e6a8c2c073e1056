"""Freezing: one read snapshot goes into a file, and the version's row commits last."""

from collections.abc import Generator
from contextlib import closing

from app.jobs.run import Interrupted, JobRun
from app.versions.exporting import EmptyExport, require_rows
from app.versions.freezing import PairSelector
from app.versions.models import Version
from app.versions.schemas import VersionIn
from app.versions.service import FREEZE_JOB, find_same
from app.versions.snapshot import FrozenRows, write_snapshot
from tasks.registry import handles

READING_SHARE = 0.7


@handles(FREEZE_JOB)
def freeze(run: JobRun) -> None:
    """A new attempt starts again, since the instant that the last one saw is gone."""
    asked = FREEZE_JOB.params_of(run.job)
    settings = asked.model_dump(include={"name", "eval_fraction", "split_by"})
    version = Version(dataset_id=run.dataset_id, **settings)

    def report_flagging(fraction: float) -> None:
        run.report("grouping", 0, None, READING_SHARE + (1 - READING_SHARE) * fraction)

    with closing(_read(run, asked, version)) as batches:
        write_snapshot(run.runtime.storage, version, batches, report_flagging)
    try:
        is_new = _commit(run, asked, version)
    except (Interrupted, EmptyExport):  # after any other fault the commit may have gone through
        run.runtime.storage.delete(version.file_key)
        raise
    if not is_new:
        run.runtime.storage.delete(version.file_key)


def _read(run: JobRun, asked: VersionIn, version: Version) -> Generator[FrozenRows]:
    """The snapshot ends with the last batch, so that it is not held idle during the grouping."""
    with run.runtime.db.snapshot() as session:
        selector = PairSelector(session, run.dataset_id, asked)
        version.selection = selector.selection().model_dump()
        done, total = 0, selector.most_pairs()
        for pairs in selector.pairs():
            yield FrozenRows(pairs, [])
            done += len(pairs)
            run.report("freezing", done, total, READING_SHARE * done / total)
        version.unaudited = selector.unaudited
        for passages in selector.passages():
            yield FrozenRows([], passages)
            run.report("freezing", done, total, READING_SHARE)


def _commit(run: JobRun, asked: VersionIn, version: Version) -> bool:
    """Returns false if a stored version serves in this one's place."""
    if asked.for_export:
        require_rows(version, asked.for_export)
    with run.step() as step:
        same = find_same(step.session, version) if asked.for_export else None
        if same is None:
            step.session.add(version)
            step.session.flush()
        step.count(pairs=version.pair_count)
        step.progress("freezing", version.pair_count, version.pair_count, 1)
        result = {"version_id": (same or version).id}
        step.finish(result | {"reused": bool(same)} if asked.for_export else result)
    return same is None
