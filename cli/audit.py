"""`feedline audit` and `feedline findings`."""

from typing import Annotated

import typer

from cli.connecting import DatasetName, ProjectName, connect
from cli.following import follow, report
from cli.terminal import AsJson, counted, say, say_json, say_table, tell
from feedline.errors import Json


def audit(
    project: ProjectName = None, dataset: DatasetName = None, as_json: AsJson = False
) -> None:
    """Tag the pairs that are bad to train on.

    They are near duplicates, false negatives, and anchors that equal their positive.
    """
    with connect() as client:
        job = follow(client, client.dataset(dataset, project=project).audit())
        status = report(job, as_json=as_json)
    if job.status == "succeeded":
        if not as_json:
            _say_findings(job.result)
        _tell_of_full_pairs(job.result["no_room"])
    raise typer.Exit(status)


def findings(
    project: ProjectName = None,
    dataset: DatasetName = None,
    tag: Annotated[str | None, typer.Option(help="Such as audit:near_duplicate.")] = None,
    keep: Annotated[
        list[int] | None,
        typer.Option(min=1, metavar="ID", help="Keep this pair, and never flag it again. Repeats."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List what audits found and nobody has settled, or keep a flagged pair."""
    with connect() as client:
        audited = client.dataset(dataset, project=project)
        if keep:
            for pair_id in keep:
                audited.keep(pair_id, tag=tag)
                tell(f"Kept pair {pair_id}.")
            return
        found = list(audited.findings(tag, limit + 1))
    if as_json:
        say_json([finding.json for finding in found[:limit]])
    elif found:
        rows = ([one.example_id, one.anchor, one.tag, one.reason] for one in found[:limit])
        say_table(("pair", "anchor", "tag", "reason"), rows)
    else:
        tell("There are no findings. `feedline audit` looks for them.")
    if len(found) > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")


def _say_findings(result: Json) -> None:
    found = {tag: count for tag, count in result["findings"].items() if count}
    if not found:
        say("Found nothing wrong.")
        return
    rows = ([tag, f"{count:,}", _examples(result["examples"][tag])] for tag, count in found.items())
    say_table(("tag", "pairs", "for example"), rows)
    tell("To see why, and keep those that are right: feedline findings")
    tell("To train without them: feedline export FILE --profile pairs --exclude-tag TAG")


def _examples(examples: list[Json]) -> str:
    return ", ".join(
        f"{one['id']} (see {one['related_id']})" if one["related_id"] else str(one["id"])
        for one in examples[:3]
    )


def _tell_of_full_pairs(no_room: Json) -> None:
    if no_room["count"]:
        ids = ", ".join(map(str, no_room["example_ids"][:10]))
        tell(
            f"Warning: there is no room for an audit tag on {counted(no_room['count'], 'pairs')}, "
            f"which --exclude-tag will miss. Remove a tag from each and audit again. See: {ids}."
        )
