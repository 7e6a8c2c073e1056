"""The URLs of projects and datasets. A view under them asks for a `Project` or a `Dataset`."""

from app.accounts.service import Caller
from app.datasets import service
from app.datasets.models import Dataset, Project
from app.db.engine import Database
from app.http.routing import provider

PROJECTS = "/api/v1/projects"
PROJECT = f"{PROJECTS}/<owner_slug>/<project_slug>"
DATASET = f"{PROJECT}/datasets/<id:dataset_id>"


@provider()
def project_in_path(db: Database, caller: Caller, owner_slug: str, project_slug: str) -> Project:
    with db.read() as session:
        return service.default_dataset(session, caller, owner_slug, project_slug).project


@provider()
def dataset_in_path(
    db: Database, caller: Caller, owner_slug: str, project_slug: str, dataset_id: int
) -> Dataset:
    """With its `project` loaded."""
    with db.read() as session:
        return service.get_dataset(session, caller, owner_slug, project_slug, dataset_id)
