"""`feedline import`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cli.client import Client, Json, Refused, connect
from cli.flags import flag, with_flags
from cli.following import FAILED, follow, report
from cli.previews import say_layout, show_preview
from cli.sending import LocalFile, open_file
from cli.targets import DEFAULT_PROJECT, DatasetName, ProjectName, dataset_path
from cli.terminal import AsJson, say, tell

Format = Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]

_OF_THE_COMMAND = ("files", "project", "dataset", "preview", "as_json")


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def import_files(
    context: typer.Context,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="Each becomes a job of its own. - is standard input.",
        ),
    ],
    project: ProjectName = DEFAULT_PROJECT,
    dataset: DatasetName = None,
    tag: Annotated[list[str] | None, _option("NAME", "Tag every row. Repeats.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show the first 20 rows, and write nothing.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give the exact counts, and write nothing.")
    ] = False,
    anchor: Annotated[str | None, _option("COLUMN", "The anchors' column.")] = None,
    positive: Annotated[str | None, _option("COLUMN", "The positives' column.")] = None,
    negative: Annotated[
        list[str] | None, _option("COLUMN", "A column of negatives. Repeats; '' means none.")
    ] = None,
    tags_column: Annotated[
        str | None, _option("COLUMN", "Per-row tags: a list, or names between commas.")
    ] = None,
    label: Annotated[str | None, _option("COLUMN", "Keep only rows with a 1 or yes here.")] = None,
    max_negatives: Annotated[int | None, _option("N", "Use a record's first N negatives.")] = None,
    invalid_row_policy: Annotated[
        Literal["skip", "fail"], typer.Option(help="With fail, one bad row and nothing is written.")
    ] = "skip",
    format: Annotated[Format | None, typer.Option(help="Else the content decides.")] = None,
    encoding: Annotated[str, _option("NAME", "Such as cp1252 or utf-16.")] = "utf-8",
    delimiter: Annotated[str | None, _option("CHARACTER", "One character, or tab.")] = None,
    quoting: Annotated[
        Literal["standard", "none"], typer.Option(help="With none, a double quote is just text.")
    ] = "standard",
    header: Annotated[
        bool, typer.Option(help="Without one, a COLUMN is a position from 1.")
    ] = True,
    sheet: Annotated[str | None, _option("NAME", "The xlsx sheet to read.")] = None,
    filename: Annotated[str | None, _option("NAME", "Record this in place of the file's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Import files of pairs.

    Each is CSV, TSV, JSON Lines, JSON, Parquet or xlsx. The first four may be gzipped.
    """
    if preview and dry_run:
        raise typer.BadParameter("give --preview or --dry-run, not both")
    options = {name: value for name, value in context.params.items() if name not in _OF_THE_COMMAND}
    with connect() as client:
        if preview or dry_run:  # a look makes nothing but the project that needs no naming
            default = dataset_path(client, project, None, create=project == DEFAULT_PROJECT)
        if preview:
            send = partial(show_preview, client, default.rpartition("/datasets/")[0])
        else:
            path = dataset_path(client, project, dataset, create=not dry_run)
            send = partial(_import, client, path)
        statuses = _each(files, partial(send, options=options, as_json=as_json))
    raise typer.Exit(FAILED if FAILED in statuses else max(statuses))


def _each(paths: list[Path], send: Callable[[LocalFile], int]) -> list[int]:
    """A file that is refused does not hold back the ones after it."""
    statuses = []
    for done, path in enumerate(paths, 1):
        try:
            with open_file(path) as file:
                statuses.append(send(file))
        except Refused as refusal:
            _raise_if_misused(refusal)
            tell(f"Error: {path}: {with_flags(str(refusal))}")
            statuses.append(FAILED)
        except BaseException:
            if paths[done:]:
                tell(f"Not sent: {', '.join(map(str, paths[done:]))}")
            raise
    return statuses


def _import(client: Client, dataset: str, file: LocalFile, options: Json, *, as_json: bool) -> int:
    job = follow(client, file.send(client, f"{dataset}/imports", options))
    if not as_json:
        if "mapping" in (job["result"] or {}):
            say_layout(file.name, job["result"])
        else:
            say(file.name)
    status = report(client, job, as_json=as_json)
    if options["dry_run"] and status != FAILED:
        tell("This was a dry run: nothing was written.")
    return status


def _raise_if_misused(refusal: Refused) -> None:
    if refusal.body["error"] == "invalid_request" and refusal.body["details"]:
        problem = refusal.body["details"][0]
        message = problem["message"].removeprefix("Value error, ")
        raise typer.BadParameter(message, param_hint=flag(problem["field"].partition(".")[0]))
