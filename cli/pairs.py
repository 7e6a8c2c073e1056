"""`feedline pairs`."""

from typing import Annotated

import typer

from cli.client import connect
from cli.targets import DEFAULT_PROJECT, DatasetName, ProjectName, dataset_path
from cli.terminal import AsJson, say_json, say_table


def pairs(
    project: ProjectName = DEFAULT_PROJECT,
    dataset: DatasetName = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List a dataset's pairs, oldest first."""
    with connect() as client:
        found = list(client.pages(f"{dataset_path(client, project, dataset)}/examples", limit))
    if as_json:
        say_json(found)
    else:
        columns = ("id", "anchor", "positive", "negative", "origin_label")
        say_table(columns, ([pair[name] for name in columns] for pair in found))
