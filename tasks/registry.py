"""Which function runs which kind of job. A module in this package registers itself."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy.orm import Session

import tasks
from app.core.runtime import Runtime
from app.core.settings import Settings
from app.jobs.kinds import Kind
from app.jobs.run import JobRun, Step

Handler = Callable[[JobRun], None]
GroupHandler = Callable[[Runtime, Session, Sequence[Step]], None]
Companion = Callable[[Settings], None]
Duty = Callable[[Runtime], int]
H = TypeVar("H", Handler, GroupHandler)

HANDLERS: dict[str, Callable[..., None]] = {}
COMPANIONS: dict[str, Companion] = {}
FEATURE_DUTIES: list[Duty] = []


def handles(kind: Kind[Any]) -> Callable[[H], H]:
    """Marks the steps of a kind of job.

    A kind that runs in groups has a `GroupHandler`. It gets one step for each job, oldest first,
    and each job succeeds unless the handler calls `fail` on its step.
    """

    def register(handler: H) -> H:
        if HANDLERS.setdefault(kind.name, handler) is not handler:
            raise ValueError(f"The job kind {kind.name!r} has a handler already.")
        return handler

    return register


def runs_beside_workers(role: str) -> Callable[[Companion], Companion]:
    """Marks a loop that is no job. It gets a supervised process wherever workers run."""
    return lambda loop: COMPANIONS.setdefault(role, loop)


def cleans_up(duty: Duty) -> Duty:
    """Marks a feature's part of the hourly clean-up. It returns how much it removed."""
    FEATURE_DUTIES.append(duty)
    return duty


def load_handlers() -> None:
    for module in pkgutil.iter_modules(tasks.__path__, "tasks."):
        importlib.import_module(module.name)
