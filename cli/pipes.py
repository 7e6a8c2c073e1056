"""Cutting a pipe into small batches of whole lines, by size or by age."""

import os
import select
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

BATCH_BYTES = 1 << 18
BATCH_SECONDS = 0.2


class Lines(NamedTuple):
    before: int  # how many lines of the stream came before these
    content: bytes


def gather(opening: bytes, descriptor: int, stopping: Callable[[], bool]) -> Iterator[Lines]:
    """No whole line waits longer than `BATCH_SECONDS`, and a quiet pipe gives empty batches.

    `opening` is what was read from the pipe already. The last line needs no line end.
    """
    before = 0
    for content in _cut(opening, descriptor, stopping):
        yield Lines(before, content)
        before += content.count(b"\n")


def _cut(opening: bytes, descriptor: int, stopping: Callable[[], bool]) -> Iterator[bytes]:
    held, whole = bytearray(opening), opening.rfind(b"\n") + 1
    due = time.monotonic() + BATCH_SECONDS
    while not stopping():
        if select.select([descriptor], [], [], max(due - time.monotonic(), 0))[0]:
            if not (piece := os.read(descriptor, BATCH_BYTES)):
                whole = len(held)
                break
            if b"\n" in piece:
                whole = len(held) + piece.rindex(b"\n") + 1
            held += piece
        if whole >= BATCH_BYTES or time.monotonic() >= due:
            yield bytes(held[:whole])
            del held[:whole]
            whole, due = 0, time.monotonic() + BATCH_SECONDS
    yield bytes(held[:whole])
