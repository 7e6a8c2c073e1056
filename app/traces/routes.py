from app.accounts.service import Caller
from app.db.engine import Database
from app.http.routing import SENDERS, Reply, Router
from app.traces import evaluations
from app.traces.schemas import EvaluationIn, EvaluationOut
from app.traces.service import SpanNotFound
from app.traces.values import InvalidValue

router = Router("evaluations")

TRACE = "/api/v1/traces/<path:trace_id>"
SPAN = f"{TRACE}/spans/<path:span_id>"


@router.post(
    f"{SPAN}/evaluations", scopes=SENDERS, statuses=[201, 200], errors=[SpanNotFound, InvalidValue]
)
def record_evaluation(
    db: Database, caller: Caller, trace_id: str, span_id: str, body: EvaluationIn
) -> Reply[EvaluationOut]:
    """Store an evaluator's output for a span.

    The same output again is 200, with the same id.
    """
    with db.write() as session:
        stored, created = evaluations.record(session, caller.owner_id, trace_id, span_id, body)
        return Reply(EvaluationOut.model_validate(stored), 201 if created else 200)
