"""`feedline annotate`."""

from typing import Annotated

import typer

from cli.batches import BatchFile, BatchSender
from cli.client import connect
from cli.terminal import AsJson


def annotate(
    file: BatchFile,
    again: Annotated[
        bool, typer.Option("--again", help="Apply a file anew that was sent before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Set or remove annotations, from a file or a pipe."""
    with connect() as client:
        sender = BatchSender(client, "/api/v1/annotation-batches", as_json, once=not again)
        raise typer.Exit(sender.send(file))
