from datetime import UTC, datetime

from sqlalchemy import event, insert, text

from app.accounts.service import Caller
from app.db import dialect
from app.db.migrations.schema import migrate
from app.jobs.models import Job
from app.jobs.schemas import JobQuery
from app.jobs.service import list_jobs

CALLER = Caller(key_id=1, owner_id=1, owner_slug="me", scope="write")
NOW = datetime.now(UTC)
USUAL = {"owner_id": 1, "key_id": 1, "kind": "annotation", "queue": "feedback", "params": {}}
USUAL |= {"counts": {}, "status": "succeeded", "finished_at": NOW, "frequent": True}
RARE = [
    ({"status": "queued"}, {"finished_at": None}, "ix_jobs_queued"),
    ({"status": "running"}, {"finished_at": None, "lease_until": NOW}, "ix_jobs_running"),
    ({"status": "failed"}, {}, "ix_jobs_stopped"),
    ({"status": "cancelled"}, {}, "ix_jobs_stopped"),
    ({"kind": "import"}, {"frequent": False}, "ix_jobs_kind"),
    ({"project": "p"}, {"project_slug": "p"}, "ix_jobs_project"),
]


def test_a_filtered_list_does_not_walk_the_owners_annotation_requests(new_stack):
    db, asked = new_stack().db, []
    migrate(db)
    with db.write() as session:
        for filters, fields, _ in RARE:
            session.execute(insert(Job), [USUAL | filters | fields])
        session.execute(insert(Job), [USUAL] * 2000)
        if not dialect.is_sqlite(session):
            session.execute(text("ANALYZE jobs"))
    event.listen(db.engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    with db.read() as session:
        explain = "EXPLAIN QUERY PLAN" if dialect.is_sqlite(session) else "EXPLAIN"
        for job_id, (filters, _, index) in enumerate(RARE, 1):
            asked.clear()
            page = list_jobs(session, CALLER, JobQuery(**filters))
            assert [job.id for job in page.data] == [job_id]
            statement, values = asked[0]
            plan = session.connection().exec_driver_sql(f"{explain} {statement}", values).all()
            assert index in str(plan)
