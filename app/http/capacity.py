"""Each client's share of an API process, so that none can starve the others or exhaust its memory.

Every connection has a thread, and a thread that waits costs next to nothing. What is shared out is
the work: turns to run, room for large bodies and pages, and file transfers.
"""

import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Semaphore
from typing import IO, TypeVar

from flask import Response, current_app, g, has_request_context, request

from app.core.errors import Busy
from app.core.settings import MIB, Settings

MAX_OPEN_REQUESTS = 200  # of one key, in one process
# A body or an answer up to this size stays in memory while its client is slow.
SMALL_BYTES = 1 << 17
# In the WSGI environment: a function that tells the server not to drop this connection.
ON_ADMISSION = "feedline.on_admission"

# Parsed JSON takes up to 30 times its size, so only a few large ones are in memory at once.
_MEDIUM_BYTES, _LARGE_BYTES = MIB // 4, 2 * MIB

T = TypeVar("T")
Who = tuple[int, int]  # the ids of a key and of its owner
_NOBODY = (0, 0)


class _NoRoom(Exception):
    def __init__(self, size: int) -> None:
        self.size = size


class _Quota:
    """How many of something one key, one owner and everyone together may hold."""

    def __init__(self, per_key: int, per_owner: int, total: int = 1 << 30) -> None:
        self._limits = per_key, per_owner, total
        self._semaphores: dict[Hashable, Semaphore] = {}

    def take(self, who: Who, *, wait: bool = True) -> bool:
        """The narrowest first, so that a client's backlog never stands in everyone's line."""
        taken: list[Semaphore] = []
        for semaphore in self._of(who):
            if not semaphore.acquire(wait):
                for held in taken:
                    held.release()
                return False
            taken.append(semaphore)
        return True

    def give_back(self, who: Who) -> None:
        for semaphore in self._of(who):
            semaphore.release()

    def _of(self, who: Who) -> Iterator[Semaphore]:
        for level, limit in zip(enumerate((*who, None)), self._limits, strict=True):
            yield self._semaphores.get(level) or self._semaphores.setdefault(
                level, Semaphore(limit)
            )


class Capacity:
    def __init__(self, settings: Settings) -> None:
        self.home, threads = settings.home, settings.api_threads
        self.open_requests = _Quota(MAX_OPEN_REQUESTS, MAX_OPEN_REQUESTS * 3 // 2)
        self.turns = _Quota(threads // 4, threads // 3)
        self.rooms = {_MEDIUM_BYTES: _Quota(2, 2, 3), _LARGE_BYTES: _Quota(1, 1, 1)}
        self._transfers = _Quota(threads // 4, threads * 3 // 8, threads // 2)

    @contextmanager
    def unidentified(self) -> Iterator[None]:
        """A turn to read the database for an unknown sender. All share these, so be brief."""
        self.turns.take(_NOBODY)
        try:
            yield
        finally:
            self.turns.give_back(_NOBODY)

    def admit(self, key_id: int, owner_id: int) -> None:
        """Wait for this caller's turn. `finish` ends it."""
        g.share = share = _Share(self, (key_id, owner_id))
        if protect_connection := request.environ.get(ON_ADMISSION):
            protect_connection()
        share.take_turn()

    def finish(self, response: Response) -> Response:
        """The work is done. A client that is slow to read the answer holds only its connection."""
        if not response.is_streamed and (response.content_length or 0) > SMALL_BYTES:
            self._move_to_disk(response)
        if share := g.pop("share", None):
            share.end_work()
            response.call_on_close(partial(self.open_requests.give_back, share.who))
        for spool in g.pop("spools", ()):
            response.call_on_close(spool.close)
        return response

    @contextmanager
    def upload(self) -> Iterator[None]:
        who = self._begin_transfer()
        g.is_uploading = True
        try:
            with out_of_turn():
                yield
        finally:
            self._transfers.give_back(who)

    def download(self, pieces: Iterable[bytes], filename: str, media_type: str) -> Response:
        """A streamed attachment. `filename` goes into a header, so it is never a user's text."""
        response = Response(pieces, mimetype=media_type)
        response.headers.set("Content-Disposition", "attachment", filename=filename)
        response.call_on_close(partial(self._transfers.give_back, self._begin_transfer()))
        return response

    def _begin_transfer(self) -> Who:
        who: Who = g.share.who
        if not self._transfers.take(who, wait=False):
            raise Busy(
                "Too many uploads and downloads are under way. "
                "Try again shortly, or raise FEEDLINE_API_THREADS."
            )
        return who

    def _move_to_disk(self, response: Response) -> None:
        with suppress(OSError):  # with a full disk, reading is what must still work
            response.response = spooled([response.get_data()])


class _Share:
    """What one request holds. A turn is always taken before room, so that none deadlock."""

    def __init__(self, capacity: Capacity, who: Who) -> None:
        if not capacity.open_requests.take(who, wait=False):
            raise Busy(
                f"Over {MAX_OPEN_REQUESTS} requests of this key or its owner are under way. "
                "Try again shortly, and send fewer at once."
            )
        self.capacity, self.who, self.has_turn = capacity, who, False
        self.rooms: list[_Quota] = []

    def take_turn(self) -> None:
        self.has_turn = self.capacity.turns.take(self.who)

    def make_room(self, size: int, *, wait: bool = True) -> None:
        for least, quota in self.capacity.rooms.items():
            if size > least and quota not in self.rooms:
                if not quota.take(self.who, wait=wait):
                    raise _NoRoom(size)
                self.rooms.append(quota)

    def leave_rooms(self) -> None:
        while self.rooms:
            self.rooms.pop().give_back(self.who)

    def end_work(self) -> None:
        self.leave_rooms()
        if self.has_turn:
            self.has_turn = False
            self.capacity.turns.give_back(self.who)


def request_spool() -> IO[bytes]:
    """A nameless file that lasts until the answer is sent: in memory only while it is small."""
    home = current_app.extensions["parts"][Capacity].home
    spool = tempfile.SpooledTemporaryFile(SMALL_BYTES, dir=home)  # noqa: SIM115
    g.setdefault("spools", []).append(spool)
    return spool


def spooled(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, all made now, so that a slow client keeps none of them in memory."""
    file = request_spool()
    for piece in pieces:
        file.write(piece)
    file.seek(0)
    return iter(partial(file.read, SMALL_BYTES), b"")


def piece_bytes() -> int:
    """How much of a body to read at once. It stays in memory, however long its client takes.

    Uploads are few, and gunicorn copies all that it has read ahead for each piece.
    """
    return MIB if "is_uploading" in g else SMALL_BYTES // 2


def is_admitted() -> bool:
    return has_request_context() and "share" in g


def make_room(size: int) -> None:
    """Wait until this request may hold so many bytes in memory. Hold no connection meanwhile."""
    if is_admitted():
        g.share.make_room(size)


def require_room(size: int) -> None:
    """For a read inside `until_it_fits`, which is started again if it must wait for room."""
    if is_admitted():
        g.share.make_room(size, wait=False)


def until_it_fits(read: Callable[[], T]) -> T:
    """Waits for room between tries, as the room's holder may need the read's connection."""
    while True:
        try:
            return read()
        except _NoRoom as lack:
            size = lack.size
        make_room(size)


def free_room() -> None:
    """This request no longer holds anything large."""
    if is_admitted():
        g.share.leave_rooms()


@contextmanager
def out_of_turn() -> Iterator[None]:
    """For waiting on a client or a job. A request that holds room keeps its turn."""
    share = g.share if is_admitted() else None
    if share is None or share.rooms or not share.has_turn:
        yield
        return
    share.end_work()
    try:
        yield
    finally:
        share.take_turn()
