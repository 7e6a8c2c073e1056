"""An install that Feedline 0.1.0 wrote and today's code upgraded, once on each database.

To assert more about it, take `upgraded` in any test of this folder. To give it more to start from,
add to `History`. Tests share it, so one that changes data should change only its own.
"""

from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.support.api import Api, ok
from tests.support.stack import Stack
from tests.upgrade.answers import Recording
from tests.upgrade.backlog import Backlog
from tests.upgrade.history import History
from tests.upgrade.release import Release


@dataclass
class Upgraded:
    stack: Stack  # running today's API and workers
    history: History
    api: Api  # a client of the history's owner, with its old key
    backlog: Backlog
    busy: Api  # the same for the backlog, whose jobs have ended
    routes: set  # those of 0.1.0 that take GET
    answers: list  # as 0.1.0 gave them
    changes: list  # in those answers, found before any test could change data


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def upgraded(request, make_stack):
    with ExitStack() as running:
        stack = running.enter_context(make_stack(request.param, api_processes=1))
        with Release(stack) as release:
            history, backlog = History(release), Backlog(release)
            api, busy = release.client("acme"), release.client("busy")
            paths = ok(api.get("/openapi.json"))["paths"]
            settled = Recording(api, searches=["refunds", "AÇÃO", "退款", "overlap"])
            unsettled = Recording(busy)
            for route in ("/healthz", "/readyz", "/metrics"):
                unsettled.get(route)

        api = running.enter_context(Api(stack.url, "acme", history.keys["write"]))
        busy = running.enter_context(Api(stack.url, "busy", backlog.key))
        if request.param == "postgresql":
            migration = stack.run("migrate")
            assert migration.returncode == 0, migration.stderr
        stack.start("api", "--port", stack.port)
        stack.wait_until()
        changes = list(unsettled.changes(busy))  # while no worker can move its jobs on

        stack.start("worker")
        for unfinished in backlog.jobs.values():
            busy.ended(unfinished.job)
        changes += settled.changes(api)  # once the workers and their clean-up have had their turn

        routes = {path for path, methods in paths.items() if "get" in methods}
        answers = settled.answers + unsettled.answers
        yield Upgraded(stack, history, api, backlog, busy, routes, answers, changes)
