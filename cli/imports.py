"""`feedline import`."""

from pathlib import Path
from typing import Annotated

import typer

from cli.client import connect
from cli.following import follow, report
from cli.targets import DEFAULT_PROJECT, DatasetName, ProjectName, dataset_path
from cli.terminal import AsJson


def import_files(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    project: ProjectName = DEFAULT_PROJECT,
    dataset: DatasetName = None,
    tag: Annotated[list[str] | None, typer.Option(help="Tag every row. Repeats.")] = None,
    tags_column: Annotated[str | None, typer.Option(help="A column of per-row tags.")] = None,
    as_json: AsJson = False,
) -> None:
    """Import a file of pairs: CSV, TSV, JSON Lines, JSON, Parquet or xlsx."""
    options = {"tag": tag, "tags_column": tags_column, "filename": file.name}
    with connect() as client, file.open("rb") as content:
        path = f"{dataset_path(client, project, dataset, create=True)}/imports"
        job = client.send("POST", path, params=options, content=lambda: content)
        raise typer.Exit(report(client, follow(client, job), as_json=as_json))
