"""What an OTLP export could not store or use.

The answer tells it in `partial_success`, which most exporters never show. So it is also logged,
counted, and kept for the console.
"""

from collections import Counter
from collections.abc import Sequence

import structlog
from prometheus_client import Counter as Metric
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.core.metrics import REGISTRY
from app.db import dialect
from app.db.engine import Database
from app.traces.models import ExportProblem
from app.traces.schemas import ProblemCause

MOST_TOLD = 5

log = structlog.get_logger()

_SPANS = Metric(
    "feedline_otlp_problems",
    "OTLP spans that were not stored, or that gave no whole retrieval event.",
    ["cause"],
    registry=REGISTRY,
)


class Problems:
    """Those of one export. It keeps few messages, since there may be a million."""

    def __init__(self) -> None:
        self._spans: Counter[ProblemCause] = Counter()
        self._latest: dict[ProblemCause, str] = {}
        self._told: list[str] = []
        self._untold = 0

    @property
    def rejected(self) -> int:
        return self._spans["span_rejected"]

    def note(self, cause: ProblemCause, message: str, spans: int = 1) -> None:
        self._spans[cause] += spans
        self._latest[cause] = message
        if message in self._told:
            return
        if len(self._told) < MOST_TOLD:
            self._told.append(message)
        else:
            self._untold += 1

    def summary(self) -> str:
        more = [f"There are {self._untold:,} more problems."] if self._untold else []
        return " ".join(self._told + more)

    def report(self, db: Database, owner_id: int) -> None:
        if not self._latest:
            return
        with db.write() as session:
            for cause, message in sorted(self._latest.items()):  # in one order: no deadlock
                _add(session, owner_id, cause, self._spans[cause], message)
        for cause, message in self._latest.items():
            _SPANS.labels(cause).inc(self._spans[cause])
            log.warning("otlp problem", cause=cause, spans=self._spans[cause], problem=message)


def of_owner(session: Session, owner_id: int) -> Sequence[ExportProblem]:
    found = select(ExportProblem).filter_by(owner_id=owner_id)
    return session.scalars(found.order_by(ExportProblem.last_seen_at.desc())).all()


def clear(session: Session, owner_id: int) -> None:
    session.execute(delete(ExportProblem).filter_by(owner_id=owner_id))


def _add(session: Session, owner_id: int, cause: str, spans: int, message: str) -> None:
    latest = {"message": message, "last_seen_at": dialect.Now()}
    first = dialect.upsert(session, ExportProblem)
    first = first.values(owner_id=owner_id, cause=cause, spans=spans, **latest)
    again = latest | {"spans": ExportProblem.spans + spans}
    session.execute(first.on_conflict_do_update(index_elements=["owner_id", "cause"], set_=again))
