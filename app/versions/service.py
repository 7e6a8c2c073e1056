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
from app.versions.exporting import require_format
from app.versions.models import Version
from app.versions.row_flags import EVAL
from app.versions.schemas import FrozenPairOut, FrozenPairQuery, Split, VersionIn, VersionOut
from app.versions.snapshot import Place, Snapshot

FREEZE_JOB = Kind("freeze", Queue.BULK, VersionIn, counts=["pairs"])


def plan_freeze(session: Session, dataset: Dataset, asked: VersionIn) -> JobPlan:
    hold_tags(session, dataset.project_id, asked.tag_ids + asked.exclude_tag_ids)
    if asked.for_export:
        require_format(asked.for_export)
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


def find_same(session: Session, new: Version) -> Version | None:
    """The newest stored version that differs in nothing. One with any name will do for none."""
    same = select(Version).filter_by(
        dataset_id=new.dataset_id,
        file_sha256=new.file_sha256,
        eval_fraction=new.eval_fraction,
        split_by=new.split_by,
        unaudited=new.unaudited,
    )
    if new.name:
        same = same.filter_by(name=new.name)
    found = session.scalars(same.order_by(Version.id.desc()))
    return next((version for version in found if version.selection == new.selection), None)


def list_pairs(
    storage: Storage, version: Version, query: FrozenPairQuery
) -> CountedPage[FrozenPairOut]:
    start = Place(*map(int, query.cursor.split("."))) if query.cursor else Place()
    pairs, after = Snapshot(storage, version).page(start, query.limit)
    page = {
        "data": [p | {"split": Split.EVAL if flags & EVAL else Split.TRAIN} for p, flags in pairs],
        "next_cursor": after and f"{after.byte}.{after.row}",
        "total_count": version.pair_count,
    }
    return CountedPage[FrozenPairOut].model_validate(page)
