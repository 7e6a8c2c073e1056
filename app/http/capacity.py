"""Shares of an API process's threads, so that slow requests never take them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import BoundedSemaphore

from flask import Response

from app.core.errors import Busy
from app.core.settings import Settings


class Capacity:
    """Half of the threads may wait for jobs, and a quarter may move files."""

    def __init__(self, settings: Settings) -> None:
        self.waiters = BoundedSemaphore(settings.api_threads // 2)
        self._transfers = BoundedSemaphore(settings.api_threads // 4)

    @contextmanager
    def upload(self) -> Iterator[None]:
        self._begin_transfer()
        try:
            yield
        finally:
            self._transfers.release()

    def download(self, pieces: Iterable[bytes], filename: str, media_type: str) -> Response:
        """A streamed attachment. `filename` goes into a header, so it is never a user's text."""
        response = Response(pieces, mimetype=media_type)
        response.headers.set("Content-Disposition", "attachment", filename=filename)
        self._begin_transfer()
        response.call_on_close(self._transfers.release)
        return response

    def _begin_transfer(self) -> None:
        if not self._transfers.acquire(blocking=False):
            raise Busy(
                "Too many uploads and downloads are under way. "
                "Try again shortly, or raise FEEDLINE_API_THREADS."
            )
