"""What the client commands share: a client, and the options that say which dataset."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated

import typer

from cli.local import advertised_url, key_file, lasting_imports
from cli.terminal import flag, tell
from feedline import Client, FeedlineError

PATIENCE_SECONDS = 600

_FLAGS = {"slug": "--project", "q": "--search", "name": "the name"}  # of a dataset, or a version

ProjectName = Annotated[
    str | None,
    typer.Option("--project", help="The project's slug; else FEEDLINE_PROJECT, or default."),
]
DatasetName = Annotated[
    str | None, typer.Option("--dataset", help="Its name or id; else the project's default one.")
]


class CommandClient(Client):
    is_private = False  # the server runs only for the length of this command


@contextmanager
def connect() -> Iterator[CommandClient]:
    """To `FEEDLINE_URL`, or else to the local install, which is started if it is not running."""
    url, key = (os.environ.get(f"FEEDLINE_{name}", "").strip() for name in ("URL", "API_KEY"))
    is_local, is_private = not url, False
    with ExitStack() as running:
        if is_local and not (url := advertised_url() or ""):
            with lasting_imports():
                from cli.server import private_server
            url, is_private = running.enter_context(private_server()), True
        if is_local and not key:
            key = key_file().read_text()
        # A proxy has no business with the local install.
        client = CommandClient(url, key, patience=PATIENCE_SECONDS, trust_env=not is_local)
        client.is_private = is_private
        client.connection.waits_for_start = False  # a wrong address is told at once
        _tell_the_log()
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # to clean up
        try:
            yield running.enter_context(client)
        except FeedlineError as error:
            raise_if_misused(error)
            raise


def raise_if_misused(error: FeedlineError) -> None:
    """A value that the server refuses is wrong usage of the option that has its name."""
    if error.code == "invalid_request" and error.details:
        problem = error.details[0]
        name = problem["field"].partition(".")[0]
        option = _FLAGS.get(name) or (flag(name) if name else None)
        raise typer.BadParameter(problem["message"], param_hint=option) from None


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def _tell_the_log() -> None:
    """The client logs what it makes, and when it tries again."""
    log = logging.getLogger("feedline")
    log.handlers, log.propagate = [_Teller()], False
    log.setLevel(logging.INFO)
