"""`feedline signals`."""

import typer

from cli.batches import BatchFile, send_batch
from cli.connecting import DatasetName, ProjectName, connect
from cli.terminal import AsJson


def signals(
    file: BatchFile,
    project: ProjectName = None,
    dataset: DatasetName = None,
    as_json: AsJson = False,
) -> None:
    """Record end users' clicks and verdicts on search results, from a file or a pipe."""
    with connect() as client:
        target = client.dataset(dataset, project=project)
        target.create()  # a wrong name is told before any of a pipe is read
        raise typer.Exit(send_batch(client, target.signal_batch, file, as_json))
