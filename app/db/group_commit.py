"""Small writes that arrive together share one transaction, and so one wait for the disk."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Lock
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from app.db.engine import Database

T = TypeVar("T")
_Waiting = tuple[Callable[[Session], Any], Future[Any]]


class _Undone(Exception):
    """One piece of work failed and took the others back with it, so each is done again alone."""


class GroupCommit:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: SimpleQueue[_Waiting] = SimpleQueue()
        self._turn = Lock()

    def write(self, work: Callable[[Session], T]) -> T:
        """Its result, once that is on disk. `work` may run on another thread, and again."""
        outcome: Future[T] = Future()
        self._waiting.put((work, outcome))
        with self._turn:
            if not outcome.done():
                self._commit_all()
        try:
            return outcome.result()
        except _Undone:
            with self._db.write() as session:
                return work(session)

    def _commit_all(self) -> None:
        group = self._take_waiting()
        try:
            with self._db.write() as session:
                group += self._take_waiting()  # those that came during the wait for the database
                try:
                    results = [work(session) for work, _ in group]
                except Exception as error:
                    if len(group) == 1:
                        raise
                    raise _Undone from error
        except Exception as error:  # a commit that failed may have gone through, so is not redone
            for _, outcome in group:
                outcome.set_exception(error)
        else:
            for (_, outcome), result in zip(group, results, strict=True):
                outcome.set_result(result)

    def _take_waiting(self) -> list[_Waiting]:
        return [self._waiting.get() for _ in range(self._waiting.qsize())]
