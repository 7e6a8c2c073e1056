"""`feedline pairs`, `sources` and `take-back`."""

from enum import StrEnum
from typing import Annotated

import typer

from cli.connecting import DatasetName, ProjectName, connect
from cli.following import follow, report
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
    tag: Annotated[
        list[str] | None, typer.Option(help="A tag's name or id. Repeats: any of them.")
    ] = None,
    exclude_tag: Annotated[
        list[str] | None, typer.Option(help="Leave out the pairs with this tag. Repeats.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The pairs that a source supplies.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Repeats: all of them.")
    ] = None,
    origin: Annotated[Origin | None, typer.Option(help="How the pairs first came in.")] = None,
    import_id: Annotated[int | None, typer.Option(min=1, help="The id of an import's job.")] = None,
    event_id: Annotated[str | None, typer.Option(help="A promoted retrieval event.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List a dataset's pairs, oldest first."""
    filters = PairFilter(
        q=search,
        tag=tag or None,
        exclude_tag=exclude_tag or None,
        source=source,
        metadata=_entries(metadata or []),
        origin=origin,
        import_id=import_id,
        event_id=event_id,
    )
    with connect() as client:
        target = client.dataset(dataset, project=project)
        found = list(target.pairs(limit=limit + 1, **filters))
        names = {} if as_json else {tag.id: tag.name for tag in target.tags()}
    if as_json:
        say_json([pair.json for pair in found[:limit]])
    elif not found:
        empty = "The dataset has no pairs. `feedline import FILE` adds some."
        tell("No pairs match." if any(filters.values()) else empty)
    else:
        columns = ["id", "anchor", "positive", "negative", "origin", "tags"]
        columns += ["metadata"] if any(pair.metadata for pair in found[:limit]) else []
        say_table(columns, (_row(pair, names)[: len(columns)] for pair in found[:limit]))
    if len(found) > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")


def sources(
    project: ProjectName = None, dataset: DatasetName = None, as_json: AsJson = False
) -> None:
    """List the sources that a dataset is kept in step with."""
    with connect() as client:
        found = list(client.dataset(dataset, project=project).sources())
    if as_json:
        say_json([source.json for source in found])
    elif found:
        rows = ([s.name, f"{s.count:,} {s.holds}", s.last_import_id] for s in found)
        say_table(("source", "supplies", "last import"), rows)
    else:
        tell("The dataset has no sources. `feedline import FILE --source NAME` makes one.")


def take_back(
    import_id: Annotated[int, typer.Argument(min=1, help="The id of the import's job.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and delete nothing.")] = False,
    allow_removals: Annotated[
        bool, typer.Option("--allow-removals", help="Even if other suppliers are unknown.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Take an import back. Its pairs are deleted, unless they have another supplier."""
    with connect() as client:
        imported = client.job(import_id)
        if imported.kind != "import":
            raise typer.BadParameter(f"job {import_id} is no import. `feedline jobs` lists them")
        target = client.dataset(imported.dataset_id, project=imported.project)
        job = target.take_back(imported, dry_run=dry_run, allow_removals=allow_removals)
        follow(client, job)
        status = report(job, as_json=as_json)
    if dry_run:
        tell("This was a dry run: nothing was deleted.")
    raise typer.Exit(status)


def _entries(given: list[str]) -> dict[str, str]:
    entries = {key: value for key, sign, value in (one.partition("=") for one in given) if sign}
    if len(entries) < len(given):
        raise typer.BadParameter("give KEY=VALUE, and each key once", param_hint="--metadata")
    return entries


def _row(pair: Pair, names: dict[int, str]) -> list[object]:
    tags = [names.get(tag_id, str(tag_id)) for tag_id in pair.tag_ids]
    if pair.origin == Origin.SEARCH_FEEDBACK:  # the origin says it already
        tags = [name for name in tags if name.casefold() != "retrieval_feedback"]
    metadata = ", ".join(f"{key}={value}" for key, value in pair.metadata.items())
    texts = pair.anchor, pair.positive, pair.negative
    return [pair.id, *texts, pair.origin_label, ", ".join(tags), metadata]
