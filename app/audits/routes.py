from app.audits import findings
from app.audits.schemas import AuditIn, FindingOut, FindingQuery, KeepIn
from app.audits.service import plan_audit
from app.datasets.models import Dataset
from app.datasets.pairs import RevisionConflict
from app.datasets.paths import DATASET
from app.datasets.service import DatasetArchived
from app.datasets.tags import TagLimitReached
from app.db.engine import Database
from app.http.pagination import CountedPage
from app.http.routing import Router
from app.jobs.intake import QUEUES, Accepted, Intake

router = Router("audits")


@router.post(f"{DATASET}/audits", statuses=QUEUES, errors=[DatasetArchived, TagLimitReached])
def audit_dataset(intake: Intake, dataset: Dataset, body: AuditIn) -> Accepted:
    """Tag near duplicates, false negatives and anchors that equal their positive.

    It changes no text, and clears those tags where they no longer apply. In the job's result,
    `findings` maps each tag to its count, `lengths` is a histogram of text lengths, and `no_room`
    tells of pairs that have too many tags to take one.
    """
    return intake.queue(lambda session: plan_audit(session, dataset))


@router.get(f"{DATASET}/findings")
def list_findings(db: Database, dataset: Dataset, query: FindingQuery) -> CountedPage[FindingOut]:
    """List what audits found and nobody has settled, oldest pair first."""
    with db.snapshot() as session:
        return findings.list_findings(session, dataset.id, query)


@router.post(f"{DATASET}/findings/<id:example_id>/keep", errors=[DatasetArchived, RevisionConflict])
def keep_pair(db: Database, dataset: Dataset, example_id: int, body: KeepIn) -> None:
    """Keep a flagged pair, as removing its audit tag does.

    No audit gives it that tag again, until its texts change.
    """
    with db.write() as session:
        findings.keep(session, dataset, example_id, body)
