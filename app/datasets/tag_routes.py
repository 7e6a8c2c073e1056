from app.datasets import tag_edits, tags
from app.datasets.models import Dataset, Project
from app.datasets.paths import DATASET, PROJECT
from app.datasets.schemas import Named, TagName, TagOut
from app.datasets.service import DatasetArchived
from app.datasets.tag_edits import TagInUse, TagNameTaken, TagProtected
from app.datasets.tags import TagLimitReached
from app.db.engine import Database
from app.http.pagination import Page
from app.http.routing import Reply, Router

router = Router("tags")

TAG = f"{PROJECT}/tags/<id:tag_id>"


@router.get(f"{DATASET}/tags")
def list_tags(db: Database, dataset: Dataset) -> Page[TagOut]:
    """List all of the project's tags, counted in this dataset."""
    with db.read() as session:
        return Page[TagOut](data=tags.list_tags(session, dataset))


@router.post(f"{DATASET}/tags", statuses=[201, 200], errors=[TagLimitReached, DatasetArchived])
def create_tag(db: Database, dataset: Dataset, body: Named) -> Reply[TagOut]:
    """Make a tag in the project, unless it is there in some letter case."""
    with db.write() as session:
        tag, created = tag_edits.create_tag(session, dataset, body.name)
    return Reply(tag, 201 if created else 200)


@router.put(TAG, errors=[TagNameTaken, TagProtected])
def rename_tag(db: Database, project: Project, tag_id: int, body: Named) -> TagName:
    """Rename a tag."""
    with db.write() as session:
        return TagName.model_validate(tag_edits.rename_tag(session, project.id, tag_id, body.name))


@router.delete(TAG, errors=[TagInUse])
def delete_tag(db: Database, project: Project, tag_id: int) -> None:
    """Delete a tag that no pair has."""
    with db.write() as session:
        tag_edits.delete_tag(session, project.id, tag_id)
