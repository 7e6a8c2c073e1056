"""Importing the server's code, which is most of the time that a start takes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """What is imported lives for good, so the collector need not walk it, now or in any child."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
