"""Asking for, finding and deleting versions."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.errors import NotFound
from app.core.storage import Storage
from app.datasets.models import Dataset
from app.datasets.service import lock_open_dataset
from app.datasets.tags import hold_tags
from app.http.pagination import CountedPage, Page, PageQuery, fetch_page
from app.jobs.kinds import JobPlan, Kind
from app.jobs.models import Queue
from app.versions.models import Version
from app.versions.row_flags import is_eval
from app.versions.schemas import FrozenPairOut, Split, VersionIn, VersionOut
from app.versions.snapshot import Snapshot

FREEZE_JOB = Kind("freeze", Queue.BULK, VersionIn, counts=["pairs"])


def plan_freeze(session: Session, dataset: Dataset, asked: VersionIn) -> JobPlan:
    hold_tags(session, dataset.project_id, asked.tag_ids + asked.exclude_tag_ids)
    return FREEZE_JOB.plan(asked, dataset)


def list_versions(session: Session, dataset_id: int, query: PageQuery) -> Page[VersionOut]:
    of_dataset = select(Version).where(Version.dataset_id == dataset_id)
    versions, cursor = fetch_page(session, of_dataset, Version.id, query, newest_first=True)
    return Page[VersionOut].model_validate({"data": versions, "next_cursor": cursor})


def get_version(session: Session, dataset_id: int, version_id: int) -> Version:
    version = session.scalar(select(Version).filter_by(dataset_id=dataset_id, id=version_id))
    if version is None:
        raise NotFound("There is no such version. GET …/versions lists those of a dataset.")
    return version


def delete_version(session: Session, version: Version) -> None:
    """The caller removes its file, once this has committed."""
    lock_open_dataset(session, version.dataset_id)
    session.execute(delete(Version).where(Version.id == version.id))


def list_pairs(storage: Storage, version: Version, query: PageQuery) -> CountedPage[FrozenPairOut]:
    pairs, next_start = Snapshot(storage, version).page(int(query.cursor or 0), query.limit)
    for pair in pairs:
        pair["split"] = (
            Split.EVAL if is_eval(pair["anchor"], version.eval_fraction) else Split.TRAIN
        )
    cursor = None if next_start is None else str(next_start)
    page = {"data": pairs, "next_cursor": cursor, "total_count": version.pair_count}
    return CountedPage[FrozenPairOut].model_validate(page)
