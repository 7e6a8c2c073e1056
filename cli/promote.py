"""`feedline promote`."""

import typer

from cli.batches import BatchFile, BatchSender
from cli.client import connect
from cli.targets import DEFAULT_PROJECT, DatasetName, ProjectName, dataset_path
from cli.terminal import AsJson


def promote(
    file: BatchFile,
    project: ProjectName = DEFAULT_PROJECT,
    dataset: DatasetName = None,
    as_json: AsJson = False,
) -> None:
    """Turn reviewed searches into pairs, from a file or a pipe."""
    with connect() as client:
        path = f"{dataset_path(client, project, dataset, create=True)}/promotions"
        raise typer.Exit(BatchSender(client, path, as_json, in_order=True).send(file))
