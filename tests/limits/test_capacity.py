"""The API in this process, where a test can hold the room that another request would."""

from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import event

from app.db.engine import Database
from app.http.capacity import Capacity
from app.web import create_app
from tests.support.api import ok
from tests.support.servers import eventually

SOMEONE_ELSE = (-1, -1)


def test_a_page_that_waits_for_room_holds_no_database_connection(stack, api):
    """Or enough such pages would leave none for the request that has the room."""
    ok(api.post("/api/v1/spans", json={"kind": "other", "input": "x" * 3_000_000}))
    app = create_app(stack.runtime.settings)
    db, rooms = app.extensions["parts"][Database], app.extensions["parts"][Capacity].rooms
    largest, statements = rooms[max(rooms)], []
    event.listen(db.engine, "after_cursor_execute", lambda *given: statements.append(given[2]))

    def list_spans():
        key = {"Authorization": f"Bearer {api.key}"}
        with app.test_client().get("/api/v1/spans", headers=key) as answer:
            return answer.json["data"]

    with ThreadPoolExecutor(1) as pool:
        largest.take(SOMEONE_ELSE)
        try:
            page = pool.submit(list_spans)
            eventually(lambda: any("length(" in statement for statement in statements))
            eventually(lambda: not db.engine.pool.checkedout(), 10)
            assert not page.done()
        finally:
            largest.give_back(SOMEONE_ELSE)
        assert len(page.result()) == 1
    db.close()
