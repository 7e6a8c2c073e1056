"""`feedline promote`."""

import typer

from cli.batches import BatchFile, send_batch
from cli.connecting import DatasetName, ProjectName, connect
from cli.terminal import AsJson


def promote(
    file: BatchFile,
    project: ProjectName = None,
    dataset: DatasetName = None,
    as_json: AsJson = False,
) -> None:
    """Turn reviewed searches into pairs, from a file or a pipe."""
    with connect() as client:
        target = client.dataset(dataset, project=project)
        target.create()  # a wrong name is told before any of a pipe is read
        raise typer.Exit(send_batch(client, target.promote_batch, file, as_json, in_order=True))
