"""`feedline audit`."""

import typer

from cli.connecting import DatasetName, ProjectName, connect
from cli.following import follow, report
from cli.terminal import AsJson, counted, say, say_table, tell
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


def _say_findings(result: Json) -> None:
    found = {tag: count for tag, count in result["findings"].items() if count}
    if not found:
        say("Found nothing wrong.")
        return
    rows = ([tag, f"{count:,}", _examples(result["examples"][tag])] for tag, count in found.items())
    say_table(("tag", "pairs", "for example"), rows)
    tell("To look at them: feedline pairs --tag TAG")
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
