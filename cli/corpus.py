"""`feedline corpus`."""

from typing import Annotated

import typer

from cli.connecting import DatasetName, ProjectName, connect
from cli.terminal import AsJson, say_json, say_table, tell


def corpus(
    project: ProjectName = None,
    dataset: DatasetName = None,
    source: Annotated[str | None, typer.Option(help="Only this source's passages.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List the passages of a dataset's corpus, oldest first."""
    with connect() as client:
        found = list(client.dataset(dataset, project=project).corpus(source, limit + 1))
    if as_json:
        say_json([passage.json for passage in found[:limit]])
    elif found:
        rows = ([p.id, p.text, p.metadata or None] for p in found[:limit])
        say_table(("id", "text", "metadata"), rows)
    else:
        tell("There are no passages. `feedline import FILE --into corpus` adds some.")
    if len(found) > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")
