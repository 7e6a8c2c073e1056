"""Freezing: one read snapshot goes into a file, and the version's row commits last."""

from collections.abc import Generator
from contextlib import closing

from app.db.tables import Json
from app.jobs.run import Interrupted, JobRun
from app.versions.freezing import PairSelector
from app.versions.models import Version
from app.versions.schemas import VersionIn
from app.versions.service import FREEZE_JOB
from app.versions.snapshot import write_snapshot
from tasks.registry import handles

READING_SHARE = 0.7


@handles(FREEZE_JOB)
def freeze(run: JobRun) -> None:
    """A new attempt starts again, since the instant that the last one saw is gone."""
    asked = FREEZE_JOB.params_of(run.job)
    version = Version(dataset_id=run.dataset_id, name=asked.name, eval_fraction=asked.eval_fraction)

    def report_flagging(fraction: float) -> None:
        run.report("grouping", 0, None, READING_SHARE + (1 - READING_SHARE) * fraction)

    with closing(_read(run, asked, version)) as batches:
        write_snapshot(run.runtime.storage, version, batches, report_flagging)
    try:
        _commit(run, version)
    except Interrupted:  # after any other fault the commit may have gone through
        run.runtime.storage.delete(version.file_key)
        raise


def _read(run: JobRun, asked: VersionIn, version: Version) -> Generator[list[Json]]:
    """The snapshot ends with the last batch, so that it is not held idle during the grouping."""
    with run.runtime.db.snapshot() as session:
        selector = PairSelector(session, run.dataset_id, asked)
        version.selection = selector.selection().model_dump()
        done, total = 0, selector.most_pairs()
        for batch in selector.batches():
            yield batch
            done += len(batch)
            run.report("freezing", done, total, READING_SHARE * done / total)


def _commit(run: JobRun, version: Version) -> None:
    with run.step() as step:
        step.session.add(version)
        step.session.flush()
        step.count(pairs=version.pair_count)
        step.progress("freezing", version.pair_count, version.pair_count, 1)
        step.finish({"version_id": version.id})
