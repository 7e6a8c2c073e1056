from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from sqlalchemy import select

from app.accounts.models import Owner
from app.accounts.service import ensure_owner
from app.core.errors import Conflict
from app.db.group_commit import GroupCommit
from app.db.migrations.schema import migrate
from tests.support.servers import eventually


@pytest.mark.parametrize("refused", [None, "b"])
def test_writes_that_wait_together_commit_together_and_a_refusal_costs_only_itself(
    new_stack, refused
):
    db = new_stack().db
    migrate(db)
    commits, holding, let_go = GroupCommit(db), Event(), Event()

    def add(name, session):
        ensure_owner(session, name)
        if name == refused:
            raise Conflict("No.")
        return session

    with ThreadPoolExecutor(4) as threads:
        threads.submit(commits.write, lambda _: (holding.set(), let_go.wait()))
        holding.wait()
        writes = {n: threads.submit(commits.write, lambda s, n=n: add(n, s)) for n in "abc"}
        eventually(lambda: commits._waiting.qsize() == 3)
        let_go.set()

    if refused:
        assert isinstance(writes.pop(refused).exception(), Conflict)
    assert len({write.result() for write in writes.values()}) == (2 if refused else 1)
    with db.read() as session:
        assert sorted(session.scalars(select(Owner.slug))) == list(writes)
