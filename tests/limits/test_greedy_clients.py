"""One owner's backlog stands in front of neither feedback nor another owner's work."""

from contextlib import closing
from pathlib import Path

import psutil
import pytest

from app.db.migrations.schema import migrate
from app.db.scratch import scratch_database
from app.jobs.batches import INLINE_BYTES
from tests.support import rude
from tests.support.api import ok
from tests.support.feedback import BATCHES, define


def test_large_feedback_waits_for_no_import_and_owners_take_turns(new_stack):
    stack = new_stack(api_processes=1, bulk_slots=1)
    migrate(stack.db)
    stack.start("api", "--port", stack.port)
    stack.wait_until()
    greedy, other = stack.client(), stack.client()
    define(greedy, "rating")
    imports = [ok(greedy.send_file(f"anchor,positive\nq,{n}\n")) for n in range(6)]
    theirs = ok(other.send_file("anchor,positive\nq,p\n"))
    ratings = rude.ratings(5000)
    assert len(ratings) > INLINE_BYTES

    stack.start("worker", "--queue", "feedback")
    assert greedy.succeeded(greedy.post(BATCHES, content=ratings))["counts"]["pending"] == 5000

    stack.start("worker", "--queue", "bulk")
    assert other.succeeded(theirs)["finished_at"] <= greedy.succeeded(imports[1])["started_at"]


@pytest.mark.parametrize("database", ["sqlite"])
def test_a_scratch_database_spills_into_the_data_folder(new_stack):
    home = new_stack().runtime.settings.home
    with scratch_database("CREATE TABLE wide (cell)") as scratch, closing(scratch.cursor()) as rows:
        rows.executemany("INSERT INTO wide VALUES (zeroblob(1000000))", [()] * 20)
        opened = Path(f"/proc/{psutil.Process().pid}/fd").iterdir()
        spilled = [path.resolve() for path in opened if "etilqs" in str(path.resolve())]
    assert [path.parent for path in spilled] == [home]
