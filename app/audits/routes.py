from app.audits.schemas import AuditIn
from app.audits.service import plan_audit
from app.datasets.models import Dataset
from app.datasets.paths import DATASET
from app.datasets.service import DatasetArchived
from app.datasets.tags import TagLimitReached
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
