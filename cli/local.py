"""The local install: its key, and finding or starting its server."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from app.core.home import home_folder
from cli.loading import lasting_imports
from cli.terminal import CommandFailed

OWNER, PROJECT = "me", "default"


class LocalServer(NamedTuple):
    url: str
    key: str
    is_private: bool


def key_file() -> Path:
    return home_folder() / "key"


@contextmanager
def local_server() -> Iterator[LocalServer]:
    """The one that `feedline serve` runs, or else a private one for the length of the block."""
    if url := _advertised():
        yield LocalServer(url, key_file().read_text().strip(), is_private=False)
        return
    with lasting_imports():
        from cli.server import private_server
    with private_server() as url:
        yield LocalServer(url, key_file().read_text().strip(), is_private=True)


@contextmanager
def advertise(url: str) -> Iterator[None]:
    """The address counts only while it is locked, so a crash never sends the key to a stale one."""
    if other := _advertised():
        raise CommandFailed(
            f"`feedline serve` is running on this data folder already, at {other}. "
            "Use that one, or set FEEDLINE_HOME to another folder."
        )
    with _address_file().open("w") as file:
        print(url, file=file, flush=True)
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _advertised() -> str | None:
    try:
        with _address_file().open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return _address_file().read_text().strip()
    except OSError:
        pass
    return None


def _address_file() -> Path:
    return home_folder() / "address"
