"""What forbids deleting a dataset or a project, and hiding one while its rows go."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from app.core.errors import Conflict, Fix, InvalidRequest, NotFound
from app.corpus.models import Passage
from app.datasets.models import Dataset, Pair, Project
from app.datasets.names import fold
from app.datasets.service import DELETED, list_datasets, lock_dataset, lock_project
from app.db import dialect
from app.db.tables import Base
from app.deletion.jobs import DATASET_JOB, PROJECT_JOB, DeletionParams
from app.deletion.schemas import DeleteQuery
from app.imports.models import Upload
from app.jobs.kinds import JobPlan
from app.jobs.models import Job
from app.searches.models import RetrievalEvent, Signal
from app.versions.models import Version


class DatasetNotArchived(Conflict):
    """Only an archived dataset can be deleted."""

    code = "dataset_not_archived"


class DatasetIsDefault(Conflict):
    """A default dataset goes only with its project."""

    code = "dataset_is_default"


class HasVersions(Conflict):
    """It has frozen versions, and `delete_versions` is not set."""

    code = "has_versions"


class NotEmpty(Conflict):
    """`if_empty` is set, and it holds something or has an unfinished job."""

    code = "not_empty"


def plan(session: Session, dataset: Dataset, asked: DeleteQuery, *, whole: bool) -> JobPlan:
    """With `whole`, for the dataset's project."""
    name = dataset.project_slug if whole else dataset.name
    if fold(asked.confirm or "") != fold(name) and (asked.confirm or not asked.dry_run):
        what = "the project's slug" if whole else "the dataset's name"
        raise InvalidRequest(f"This cannot be undone. To go on, give {what} as confirm.")
    params = DeletionParams(
        project_id=dataset.project_id, dataset_id=None if whole else dataset.id, asked=asked
    )
    planned = (PROJECT_JOB if whole else DATASET_JOB).plan(params, dataset)
    lock_targets(session, params)
    return replace(planned, dataset_id=params.dataset_id)


def lock_targets(session: Session, params: DeletionParams) -> list[Dataset]:
    """The datasets to delete. Raises what forbids it."""
    lock_project(session, params.project_id)
    ids = [one.id for one in list_datasets(session, params.project_id)]
    found = [lock_dataset(session, one) for one in ids if params.dataset_id in (None, one)]
    if not found:
        raise NotFound("It has been deleted already.")
    if params.dataset_id and found[0].is_default:
        raise DatasetIsDefault("This is the project's default dataset. Delete the project instead.")
    if params.asked.if_empty:
        _require_empty(session, params, found)
    elif params.dataset_id and not found[0].archived_at:
        raise DatasetNotArchived(f"The dataset {found[0].name!r} is open. Archive it first.")
    if not params.asked.delete_versions and _has_any(session, found, Version):
        fix = Fix("To delete them too", {"delete_versions": True})
        raise HasVersions("It has frozen versions, which training runs may rely on.", fixes=[fix])
    return found


def hide(session: Session, params: DeletionParams, datasets: Sequence[Dataset]) -> None:
    """From this commit on they cannot be read or written, and their names and slots are free."""
    for dataset in datasets:
        dataset.deleted_at, dataset.folded_name = dialect.now(session), f"{DELETED}{dataset.id}"
    if params.dataset_id is None:
        project = update(Project).filter_by(id=params.project_id)
        session.execute(project.values(slug=f"{DELETED}{params.project_id}"))


def hidden_ids(session: Session, params: DeletionParams) -> Sequence[int]:
    ids = select(Dataset.id).filter_by(project_id=params.project_id).order_by(Dataset.id)
    return [one for one in session.scalars(ids) if params.dataset_id in (None, one)]


def _require_empty(session: Session, params: DeletionParams, datasets: Sequence[Dataset]) -> None:
    """An empty project has no upload, and no dataset but its default one."""
    uploads = select(exists().where(Upload.project_id == params.project_id))
    holds_more = params.dataset_id is None and (len(datasets) > 1 or session.scalar(uploads))
    unfinished = exists().where(
        Job.dataset_id.in_([one.id for one in datasets]),
        Job.finished_at.is_(None),
        Job.kind != DATASET_JOB.name,
    )
    contents = Pair, Passage, RetrievalEvent, Signal, Version
    if holds_more or session.scalar(select(unfinished)) or _has_any(session, datasets, *contents):
        raise NotEmpty("It is in use, so it stays. To delete it anyway, leave out if_empty.")


def _has_any(session: Session, datasets: Sequence[Dataset], *models: type[Base]) -> bool:
    found = (exists().where(model.of_dataset(one.id)) for model in models for one in datasets)
    return any(session.scalar(select(one)) for one in found)
