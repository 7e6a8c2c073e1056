"""Which function runs which kind of job. A module in this package registers itself."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence

from sqlalchemy.orm import Session

import tasks
from app.core.runtime import Runtime
from app.jobs.run import JobRun, Step

Handler = Callable[[JobRun], None]
GroupHandler = Callable[[Runtime, Session, Sequence[Step]], None]

HANDLERS: dict[str, Handler] = {}
GROUP_HANDLERS: dict[str, GroupHandler] = {}


def handles(kind: str) -> Callable[[Handler], Handler]:
    return lambda handler: HANDLERS.setdefault(kind, handler)


def handles_groups(kind: str) -> Callable[[GroupHandler], GroupHandler]:
    """For small jobs, run hundreds to a transaction: one step each, oldest first.

    Each job succeeds unless the handler calls `fail` on its step.
    """
    return lambda handler: GROUP_HANDLERS.setdefault(kind, handler)


def load_handlers() -> None:
    for module in pkgutil.iter_modules(tasks.__path__, "tasks."):
        importlib.import_module(module.name)
