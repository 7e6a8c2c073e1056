"""`feedline pairs`."""

from enum import StrEnum
from typing import Annotated

import typer

from cli.connecting import DatasetName, ProjectName, connect
from cli.terminal import AsJson, say_json, say_table, tell
from feedline.pairs import Pair, PairFilter


class Origin(StrEnum):
    IMPORT = "import"
    MANUAL = "manual"
    PLAYGROUND = "playground"
    SEARCH_FEEDBACK = "search_feedback"


def pairs(
    project: ProjectName = None,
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
    filters = PairFilter(q=search, tag=tag, origin=origin, import_id=import_id, event_id=event_id)
    with connect() as client:
        source = client.dataset(dataset, project=project)
        found = list(source.pairs(limit=limit + 1, **filters))
        names = {} if as_json else {tag.id: tag.name for tag in source.tags()}
    if as_json:
        say_json([pair.json for pair in found[:limit]])
    elif not found:
        empty = "The dataset has no pairs. `feedline import FILE` adds some."
        tell("No pairs match." if any(filters.values()) else empty)
    else:
        columns = ("id", "anchor", "positive", "negative", "origin", "tags")
        say_table(columns, (_row(pair, names) for pair in found[:limit]))
    if len(found) > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")


def _row(pair: Pair, names: dict[int, str]) -> list[object]:
    tags = [names.get(tag_id, str(tag_id)) for tag_id in pair.tag_ids]
    if pair.origin == Origin.SEARCH_FEEDBACK:  # the origin says it already
        tags = [name for name in tags if name.casefold() != "retrieval_feedback"]
    return [pair.id, pair.anchor, pair.positive, pair.negative, pair.origin_label, ", ".join(tags)]
