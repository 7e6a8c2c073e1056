"""`feedline versions`."""

from typing import Annotated

import typer

from cli.connecting import DatasetName, ProjectName, connect
from cli.terminal import AsJson, counted, say, say_json, say_table, tell
from feedline import Dataset
from feedline.versions import Version


def versions(
    version: Annotated[
        int | None, typer.Argument(metavar="ID", min=1, help="Only this version.")
    ] = None,
    diff_from: Annotated[
        int | None,
        typer.Option("--from", min=1, help="List what it added and removed since this version."),
    ] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete it. The pairs stay.")] = False,
    project: ProjectName = None,
    dataset: DatasetName = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List a dataset's frozen versions, compare two, or delete one."""
    if (delete or diff_from) and not version:
        raise typer.BadParameter("Give a version's ID.")
    if delete and diff_from:
        raise typer.BadParameter("Give --from or --delete, not both.")
    with connect() as client:
        source = client.dataset(dataset, project=project)
        if version is None:
            found = list(source.versions(limit + 1))
            _say_versions(found[:limit], as_json)
            _tell_if_cut(len(found), limit)
        elif delete:
            source.delete_version(version)
            tell(f"Deleted version {version}.")
        elif diff_from:
            _say_diff(source, version, diff_from, limit, as_json)
        elif as_json:
            say_json(source.version(version).json)
        else:
            _say_versions([source.version(version)], as_json)


def _say_versions(found: list[Version], as_json: bool) -> None:
    if as_json:
        say_json([version.json for version in found])
    elif found:
        columns = "id", "name", "frozen", "pairs", "corpus", "eval", "seen in train", "unaudited"
        say_table((*columns, "tags"), map(_row, found))
    else:
        tell("The dataset has no versions. `feedline export` freezes one.")


def _row(version: Version) -> list[object]:
    held_out, selection = version.profiles["full"]["eval"].rows, version.selection
    return [
        version.id,
        version.name,
        f"{version.created_at.astimezone():%Y-%m-%d %H:%M}",
        f"{version.pair_count:,}",
        f"{version.corpus_count:,}",
        f"{held_out:,} by {version.split_by}" if version.eval_fraction else None,
        version.eval_seen_in_train if held_out else None,
        version.unaudited,
        ", ".join([*selection["tags"], *(f"not {name}" for name in selection["exclude_tags"])]),
    ]


def _say_diff(source: Dataset, version: int, earlier: int, limit: int, as_json: bool) -> None:
    diff = source.diff(version, earlier)
    pairs = list(source.changed_pairs(version, earlier, limit=limit))
    if as_json:
        say_json({"added": diff.added, "removed": diff.removed, "data": [p.json for p in pairs]})
    else:
        say(f"Version {version} added {counted(diff.added, 'pairs')} and removed {diff.removed:,}.")
        if pairs:
            rows = ([p.change, p.id, p.anchor, p.positive, p.negative] for p in pairs)
            say_table(("change", "id", "anchor", "positive", "negative"), rows)
    _tell_if_cut(diff.added + diff.removed, limit)


def _tell_if_cut(count: int, limit: int) -> None:
    if count > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")
