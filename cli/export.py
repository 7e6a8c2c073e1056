"""`feedline export`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated, Literal

import typer

from cli.client import Client, Json, connect
from cli.following import follow, report
from cli.targets import DEFAULT_PROJECT, DatasetName, ProjectName, dataset_path, tag_ids
from cli.terminal import CommandFailed, counted, say, say_json, tell

Profile = Literal["pairs", "triplets", "flagembedding", "beir", "full"]
Format = Literal["jsonl", "parquet", "csv"]
Split = Literal["train", "eval", "all"]

_SUFFIXES: dict[str, Format] = {".csv": "csv", ".parquet": "parquet"}
_NOT_WRITTEN = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tsv", ".xls", ".xlsx", ".arrow")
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
    name: Annotated[str | None, typer.Option(help="A name for the new version.")] = None,
    version: Annotated[
        int | None, typer.Option(min=1, help="Export the version with this id; freeze none.")
    ] = None,
    project: ProjectName = DEFAULT_PROJECT,
    dataset: DatasetName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the version as JSON.")] = False,
) -> None:
    """Freeze a dataset as a new version, and download it."""
    file = None if file == Path("-") else file
    format = format or _format_of(file.suffix.lower() if file else "", profile)
    split = split or ("all" if profile in ("full", "beir") else "train")
    if not file and (as_json or sys.stdout.isatty()):
        raise typer.BadParameter("Name a FILE to write to.")
    if profile == "beir" and format != "jsonl":
        raise typer.BadParameter("The profile beir is always a zip of JSON Lines.")
    if version and (tag or exclude_tag or name or eval_fraction is not None):
        raise typer.BadParameter("A --version is frozen already: its tags, split and name are set.")
    if split == "eval" and not (version or eval_fraction):
        raise typer.BadParameter("For --split eval, give an --eval-fraction or a --version.")
    with _destination(file) as output, connect() as client:
        path = dataset_path(client, project, dataset)
        if version is None:
            asked = {
                "name": name,
                "tag_ids": tag_ids(client, path, tag or []),
                "exclude_tag_ids": tag_ids(client, path, exclude_tag or []),
                "eval_fraction": eval_fraction or 0,
            }
            version = _freeze(client, path, asked)
        frozen = client.get(f"{path}/versions/{version}")
        options = {"profile": profile, "format": format, "split": split}
        client.download(f"{path}/versions/{version}/export", output, **options)
    if as_json:
        say_json(frozen)
    else:
        for line in _summary(frozen, profile, split, file):
            (say if file else tell)(line)


def _format_of(suffix: str, profile: Profile) -> Format:
    if suffix in _NOT_WRITTEN and (suffix, profile) != (".zip", "beir"):
        raise typer.BadParameter(
            f"This export is no {suffix} file. End FILE in .jsonl, .parquet or .csv, or for beir "
            "in .zip. To compress it, leave FILE out and pipe it."
        )
    return _SUFFIXES.get(suffix, "jsonl")


def _freeze(client: Client, dataset: str, asked: Json) -> int:
    job = follow(client, client.post(f"{dataset}/versions", asked))
    if job["status"] != "succeeded":
        raise typer.Exit(report(client, job, as_json=False))
    version = int(job["result"]["version_id"])
    tell(f"Froze {counted(job['counts']['pairs'], 'pairs')} as version {version}.")
    return version


def _summary(version: Json, profile: Profile, split: Split, file: Path | None) -> Iterator[str]:
    splits = version["profiles"][profile]
    rows, left_out = splits[split]["rows"], splits[split]["left_out"]
    where = f" to {file}" if file else ""
    yield f"Wrote {counted(rows, 'rows')} of version {version['id']} ({profile}, {split}){where}."
    if left_out:
        yield f"Left out {counted(left_out, 'pairs')}: {_WHY_LEFT_OUT[profile]}."
    if split == "train" and (held_out := splits["eval"]["rows"]):
        yield f"Held out {counted(held_out, 'rows')}: --version {version['id']} --split eval"


@contextmanager
def _destination(file: Path | None) -> Iterator[IO[bytes]]:
    """A file gets its name only when whole, so a broken download is never trained on."""
    if file is None:
        yield sys.stdout.buffer
        sys.stdout.flush()  # a full disk is told of before the rows are said to be written
        return
    try:
        if file.exists() and not file.is_file():  # a pipe or a device, which must not be replaced
            with file.open("wb") as output:
                yield output
            return
        final = file.resolve()
        partial = final.with_name(f".feedline-{os.getpid()}.part")
        try:
            with partial.open("wb") as output:
                yield output
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise CommandFailed(f"Cannot write {file}: {error.strerror}. Name another file.") from None
