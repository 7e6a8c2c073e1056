"""The local install: its key, the address of its server, and loading that server's code."""

import fcntl
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.core.home import home_folder
from cli.terminal import CommandFailed

OWNER, PROJECT = "me", "default"


def key_file() -> Path:
    return home_folder() / "key"


@contextmanager
def advertise(url: str) -> Iterator[None]:
    """The address counts only while it is locked, so a crash never sends the key to a stale one."""
    if other := advertised_url():
        raise CommandFailed(
            f"`feedline serve` is running on this data folder already, at {other}. "
            "Use that one, or set FEEDLINE_HOME to another folder."
        )
    with _address_file().open("w") as file:
        print(url, file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def advertised_url() -> str | None:
    """Where `feedline serve` runs on this data folder, if it does."""
    try:
        with _address_file().open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return _address_file().read_text().strip()
    except OSError:
        pass
    return None


@contextmanager
def lasting_imports() -> Iterator[None]:
    """For importing the server, which is most of the time that a start takes.

    What is imported lives for good, so the collector need not walk it, now or in any child.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _address_file() -> Path:
    return home_folder() / "address"
