"""`feedline export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from cli.connecting import CommandClient, DatasetName, ProjectName, connect
from cli.following import follow, report
from cli.terminal import CommandFailed, counted, say, say_json, tell
from feedline import Job
from feedline.files import Destination, open_destination
from feedline.versions import Format, Profile, Split, SplitBy, Version, format_of

_WHY_LEFT_OUT = {
    "pairs": "the same anchor and positive again",
    "triplets": "no negative",
    "flagembedding": "the anchor has no negative",
    "beir": "the same anchor and positive again",
}


def export(
    profile: Annotated[Profile, typer.Option(help="The shape of the rows.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", dir_okay=False, help="Else to standard output.")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="Else by FILE's suffix, or jsonl.")] = None,
    split: Annotated[Split | None, typer.Option(help="Else train; all for full and beir.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(help="Take only pairs with this tag. Repeat for any of.")
    ] = None,
    exclude_tag: Annotated[
        list[str] | None, typer.Option(help="Leave out pairs with this tag. Can be repeated.")
    ] = None,
    eval_fraction: Annotated[
        float | None, typer.Option(min=0, max=1, help="The share of anchors to hold out.")
    ] = None,
    split_by: Annotated[
        SplitBy | None, typer.Option(help="passage also keeps each positive on one side.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="A name for the new version.")] = None,
    version: Annotated[
        int | None, typer.Option(min=1, help="Export the version with this id; freeze none.")
    ] = None,
    project: ProjectName = None,
    dataset: DatasetName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the version as JSON.")] = False,
) -> None:
    """Freeze a dataset as a version, unless one is the same, and download it."""
    file = None if file == Path("-") else file
    try:
        format = format or format_of(file, is_zip=profile == "beir")
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    split = split or ("all" if profile in ("full", "beir") else "train")
    if not file and (as_json or sys.stdout.isatty()):
        raise typer.BadParameter("Name a FILE to write to.")
    if profile == "beir" and format != "jsonl":
        raise typer.BadParameter("The profile beir is always a zip of JSON Lines.")
    if version and (tag or exclude_tag or name or split_by or eval_fraction is not None):
        raise typer.BadParameter("A --version is frozen already: its tags, split and name are set.")
    if split == "eval" and not (version or eval_fraction):
        raise typer.BadParameter("For --split eval, give an --eval-fraction or a --version.")
    with connect() as client, output_to(file) as output:
        source = client.dataset(dataset, project=project)
        if version is None:
            job = source.freeze(
                name=name,
                tag=tag,
                exclude_tag=exclude_tag,
                eval_fraction=eval_fraction,
                split_by=split_by,
                for_export={"profile": profile, "format": format, "split": split},
            )
            version = _frozen_by(client, job)
        frozen = source.export(output, profile=profile, format=format, split=split, version=version)
    if as_json:
        say_json(frozen.json)
    else:
        for line in _summary(frozen, profile, split, file):
            (say if file else tell)(line)
    for line in _warnings(frozen, profile):
        tell(f"Warning: {line}")


@contextmanager
def output_to(file: Path | None) -> Iterator[Destination]:
    """Where a download goes: a file, or else standard output."""
    try:
        with open_destination(file or sys.stdout.buffer) as destination:
            yield destination
    except OSError as error:
        if file is None:
            raise
        raise CommandFailed(f"Cannot write {file}: {error.strerror}. Name another file.") from None


def _frozen_by(client: CommandClient, job: Job) -> int:
    if follow(client, job).status != "succeeded":
        raise typer.Exit(report(job, as_json=False))
    version = int(job.result["version_id"])
    if job.result["reused"]:
        tell(f"Nothing has changed since version {version}, so none was frozen.")
    else:
        tell(f"Froze {counted(job.counts['pairs'], 'pairs')} as version {version}.")
    return version


def _summary(version: Version, profile: Profile, split: Split, file: Path | None) -> Iterator[str]:
    splits = version.profiles[profile]
    rows, left_out = splits[split].rows, splits[split].left_out
    where = f" to {file}" if file else ""
    yield f"Wrote {counted(rows, 'rows')} of version {version.id} ({profile}, {split}){where}."
    if left_out:
        yield f"Left out {counted(left_out, 'pairs')}: {_WHY_LEFT_OUT[profile]}."
    if split == "train" and (held_out := splits["eval"].rows):
        yield f"Held out {counted(held_out, 'rows')}: --version {version.id} --split eval"


def _warnings(version: Version, profile: Profile) -> Iterator[str]:
    """What would make a score on this export look better than the model is."""
    if seen := version.eval_seen_in_train:
        held_out = counted(version.profiles["full"]["eval"].rows, "eval pairs")
        yield (
            f"the positive is also in train for {seen:,} of {held_out}. "
            "To score on passages that the model never saw, freeze with --split-by passage."
        )
    if profile == "beir" and not version.corpus_count:
        yield (
            "the version has no corpus, so the export holds only the passages that some pair has, "
            "and scores on it will be too high. Add the rest: feedline import FILE --into corpus"
        )
