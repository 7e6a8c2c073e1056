"""The commands that run Feedline's own processes."""

from enum import StrEnum
from typing import Annotated

import typer

from cli.local import lasting_imports
from cli.terminal import say

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]


class QueueName(StrEnum):
    BULK = "bulk"
    FEEDBACK = "feedback"


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the API, the console and the workers."""
    with lasting_imports():
        from cli import server
    server.serve(host, port)


def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run only the API and the console."""
    with lasting_imports():
        from cli import server
    server.api(host, port)


def worker(
    queue: Annotated[list[QueueName] | None, typer.Option(help="Both, unless given.")] = None,
) -> None:
    """Run only the workers."""
    with lasting_imports():
        from cli import server
    server.worker(queue or ())


def migrate() -> None:
    """Bring the database to this version's schema."""
    from cli.install import load_settings, open_database

    with open_database(load_settings(), migrate=True):
        say("The database is up to date.")
