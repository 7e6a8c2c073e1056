from concurrent.futures import ThreadPoolExecutor

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.db.migrations.draft import load_models
from app.db.tables import Base


def test_migrations_run_side_by_side_give_the_tables_of_the_models(new_stack):
    stack = new_stack()
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(stack.run, ["migrate"] * 2))
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    load_models()
    with stack.db.read() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        )
