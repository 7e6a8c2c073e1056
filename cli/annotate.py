"""`feedline annotate`."""

from typing import Annotated

import typer

from cli.batches import BatchFile, send_batch
from cli.connecting import connect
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
        raise typer.Exit(send_batch(client, client.annotate_batch, file, as_json, once=not again))
