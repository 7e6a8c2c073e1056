"""`feedline pairs`."""

from enum import StrEnum
from typing import Annotated

import typer

from cli.client import Json, connect
from cli.targets import DEFAULT_PROJECT, DatasetName, ProjectName, dataset_path, tag_ids
from cli.terminal import AsJson, say_json, say_table, tell


class Origin(StrEnum):
    IMPORT = "import"
    MANUAL = "manual"
    PLAYGROUND = "playground"
    SEARCH_FEEDBACK = "search_feedback"


def pairs(
    project: ProjectName = DEFAULT_PROJECT,
    dataset: DatasetName = None,
    search: Annotated[
        str | None, typer.Option("--search", "-q", help="A literal part of any text, in any case.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="A tag's name or id.")] = None,
    origin: Annotated[Origin | None, typer.Option(help="How the pairs first came in.")] = None,
    import_id: Annotated[int | None, typer.Option(min=1, help="The id of an import's job.")] = None,
    event_id: Annotated[str | None, typer.Option(help="A promoted retrieval event.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List a dataset's pairs, oldest first."""
    filters = {"q": search, "origin": origin, "import_id": import_id, "event_id": event_id}
    with connect() as client:
        path = dataset_path(client, project, dataset)
        filters["tag_id"] = tag_ids(client, path, [tag])[0] if tag is not None else None
        found = list(client.pages(f"{path}/examples", limit + 1, **filters))
        names = {} if as_json else {t["id"]: t["name"] for t in client.get(f"{path}/tags")["data"]}
    if as_json:
        say_json(found[:limit])
    elif not found:
        empty = "The dataset has no pairs. `feedline import FILE` adds some."
        tell("No pairs match." if any(filters.values()) else empty)
    else:
        columns = ("id", "anchor", "positive", "negative", "origin", "tags")
        say_table(columns, (_row(pair, names) for pair in found[:limit]))
    if len(found) > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")


def _row(pair: Json, names: dict[int, str]) -> list[object]:
    tags = [names.get(tag_id, str(tag_id)) for tag_id in pair["tag_ids"]]
    if pair["origin"] == Origin.SEARCH_FEEDBACK:  # the origin says it already
        tags = [name for name in tags if name.casefold() != "retrieval_feedback"]
    cells = [pair[name] for name in ("id", "anchor", "positive", "negative", "origin_label")]
    return [*cells, ", ".join(tags)]
