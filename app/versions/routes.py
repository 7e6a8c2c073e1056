from flask import Response

from app.core.errors import Busy
from app.core.runtime import Runtime
from app.core.storage import Storage
from app.datasets.models import Dataset
from app.datasets.paths import DATASET
from app.datasets.service import DatasetArchived
from app.db.engine import Database
from app.http.capacity import Capacity
from app.http.pagination import CountedPage, Page, PageQuery
from app.http.routing import Router, provider
from app.jobs.intake import QUEUES, Accepted, Intake
from app.versions import diffs, service
from app.versions.exporting import MEDIA_TYPES, NO_CORPUS, EmptyExport, export
from app.versions.models import Version
from app.versions.schemas import (
    DiffOut,
    DiffQuery,
    ExportQuery,
    FrozenPairOut,
    FrozenPairQuery,
    Profile,
    VersionIn,
    VersionOut,
)

router = Router("versions")

VERSIONS = f"{DATASET}/versions"
VERSION = f"{VERSIONS}/<id:version_id>"


@provider()
def version_in_path(db: Database, dataset: Dataset, version_id: int) -> Version:
    with db.read() as session:
        return service.get_version(session, dataset.id, version_id)


@router.post(VERSIONS, statuses=QUEUES)
def freeze_version(intake: Intake, dataset: Dataset, body: VersionIn) -> Accepted:
    """Freeze the dataset's pairs as a version.

    The job takes them as they are when its turn comes. Its result is `{"version_id"}`, and
    with `for_export` also `reused`.
    """
    return intake.queue(lambda session: service.plan_freeze(session, dataset, body))


@router.get(VERSIONS)
def list_versions(db: Database, dataset: Dataset, query: PageQuery) -> Page[VersionOut]:
    """List a dataset's versions, newest first."""
    with db.read() as session:
        return service.list_versions(session, dataset.id, query)


@router.get(VERSION)
def get_version(version: Version) -> VersionOut:
    """Read a version."""
    return VersionOut.model_validate(version)


@router.delete(VERSION, errors=[DatasetArchived])
def delete_version(db: Database, storage: Storage, version: Version) -> None:
    """Delete a version and its file. The live pairs stay."""
    with db.write() as session:
        service.delete_version(session, version)
    storage.delete(version.file_key)


@router.get(f"{VERSION}/examples")
def list_frozen_pairs(
    storage: Storage, version: Version, query: FrozenPairQuery
) -> CountedPage[FrozenPairOut]:
    """List a version's pairs, oldest first."""
    return service.list_pairs(storage, version, query)


@router.get(f"{VERSION}/diff")
def diff_versions(runtime: Runtime, version: Version, query: DiffQuery) -> DiffOut:
    """List the pairs that this version added and removed since another of its dataset.

    A pair is known by its texts, so an edit is one of each, and a change of tags is neither.
    """
    with runtime.db.read() as session:
        earlier = service.get_version(session, version.dataset_id, query.from_id)
    return diffs.diff(runtime, version, earlier, query)


@router.get(f"{VERSION}/export", produces=list(MEDIA_TYPES.values()), errors=[EmptyExport, Busy])
def export_version(
    storage: Storage, capacity: Capacity, version: Version, query: ExportQuery
) -> Response:
    """Download a version in the shape that a trainer takes.

    The header `Feedline-Warning` says when a `beir` export lacks a corpus.
    """
    response = capacity.download(*export(storage, version, query))
    if query.profile == Profile.BEIR and not version.corpus_count:
        response.headers["Feedline-Warning"] = NO_CORPUS
    return response
