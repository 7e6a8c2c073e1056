"""`feedline import`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

from cli.connecting import CommandClient, DatasetName, ProjectName, connect, raise_if_misused
from cli.following import FAILED, WITH_REJECTS, follow, progress_bar, report
from cli.terminal import AsJson, explained, printable, say, say_json, say_table, tell
from feedline import FeedlineError, Job
from feedline.errors import Json
from feedline.imports import Preview, PreviewRow

T = TypeVar("T")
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
            allow_dash=True,
            help="Each becomes a job of its own. - is standard input.",
        ),
    ],
    project: ProjectName = None,
    dataset: DatasetName = None,
    tag: Annotated[list[str] | None, _option("NAME", "Tag every row. Repeats.")] = None,
    into: Annotated[
        Literal["pairs", "corpus"] | None,
        typer.Option(help="With corpus, each row is a passage that no pair need have."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show the first 20 rows, and write nothing.")
    ] = False,
    from_line: Annotated[int | None, _option("N", "With --preview, start at this line.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give the exact counts, and write nothing.")
    ] = False,
    source: Annotated[
        str | None,
        _option("NAME", "The file is the whole of NAME: withdraw the rows that it lost."),
    ] = None,
    allow_removals: Annotated[
        bool, typer.Option("--allow-removals", help="Sync even if most of the source would go.")
    ] = False,
    anchor: Annotated[
        list[str] | None,
        _option("COLUMN", "The anchors' column, or a dotted path. Repeat it to join several."),
    ] = None,
    positive: Annotated[str | None, _option("COLUMN", "The positives' column.")] = None,
    negative: Annotated[
        list[str] | None, _option("COLUMN", "A column of negatives. Repeats; '' means none.")
    ] = None,
    tags_column: Annotated[
        str | None, _option("COLUMN", "Per-row tags: a list, or names between commas.")
    ] = None,
    label: Annotated[str | None, _option("COLUMN", "Keep only rows with a 1 or yes here.")] = None,
    where: Annotated[
        list[str] | None,
        _option("TEST", "Keep only rows with COLUMN=VALUE, or != >= <= > <. Repeats."),
    ] = None,
    ignore: Annotated[list[str] | None, _option("COLUMN", "It does not matter. Repeats.")] = None,
    metadata_column: Annotated[
        list[str] | None, _option("COLUMN", "Keep it as the pairs' metadata. Repeats.")
    ] = None,
    lists: Annotated[
        Literal["parse", "text"] | None,
        typer.Option(help="Whether a cell like ['a', 'b'] is a list."),
    ] = None,
    pairing: Annotated[
        Literal["position", "all"] | None,
        typer.Option(help="How a list of anchors goes with a list of positives."),
    ] = None,
    codes: Annotated[
        Literal["keep"] | None, typer.Option(help="Take ids, or yes and no, for the texts.")
    ] = None,
    max_negatives: Annotated[int | None, _option("N", "Use a record's first N negatives.")] = None,
    invalid_row_policy: Annotated[
        Literal["skip", "fail"], typer.Option(help="With fail, one bad row and nothing is written.")
    ] = "skip",
    format: Annotated[Format | None, typer.Option(help="Else the content decides.")] = None,
    encoding: Annotated[str, _option("NAME", "Such as cp1252 or utf-16.")] = "utf-8",
    delimiter: Annotated[str | None, _option("CHARACTER", "One character, or tab.")] = None,
    quoting: Annotated[
        Literal["standard", "none"] | None,
        typer.Option(help="With none, a double quote is just text."),
    ] = None,
    header: Annotated[
        bool, typer.Option(help="Without one, a COLUMN is a position from 1.")
    ] = True,
    sheet: Annotated[str | None, _option("NAME", "The xlsx sheet to read.")] = None,
    filename: Annotated[str | None, _option("NAME", "Record this in place of the file's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Import files of pairs, or of passages.

    Each is CSV, TSV, JSON Lines, JSON, Parquet or xlsx. The first four may be gzipped.
    A BEIR zip or folder, or LlamaIndex's JSON, brings both.
    """
    if preview and dry_run:
        raise typer.BadParameter("give --preview or --dry-run, not both")
    if from_line and not preview:
        raise typer.BadParameter("--from-line needs --preview")
    if source and len(files) > 1:
        raise typer.BadParameter("a source is one file: each would withdraw the rows of the last")
    options = {name: value for name, value in context.params.items() if name not in _OF_THE_COMMAND}
    with connect() as client:
        target = client.dataset(dataset, project=project)

        def take(path: Path) -> int:
            name = "standard input" if str(path) == "-" else printable(path.name)
            named = options | {"filename": filename or name[:255]}
            if preview:
                return _show_preview(name, _send(target.preview, path, name, named), as_json)
            job = _send(target.import_file, path, name, named)
            return _show_import(client, name, job, as_json, dry_run)

        statuses = _each(files, take)
    raise typer.Exit(FAILED if FAILED in statuses else max(statuses))


def _each(paths: list[Path], take: Callable[[Path], int]) -> list[int]:
    """A file that is refused does not hold back the ones after it."""
    statuses = []
    for done, path in enumerate(paths, 1):
        try:
            statuses.append(take(path))
        except BaseException as error:
            if not (isinstance(error, FeedlineError) and error.status in (400, 409, 413, 415, 422)):
                if paths[done:]:
                    tell(f"Not sent: {', '.join(map(str, paths[done:]))}")
                raise
            raise_if_misused(error)
            tell(f"Error: {path}: {explained(error.body)}")
            statuses.append(FAILED)
    return statuses


def _send(call: Callable[..., T], path: Path, name: str, options: Json) -> T:
    with progress_bar() as show:

        def on_progress(sent: int, size: int) -> None:
            show(f"Sending {name}", sent / size, f"{sent / 1e6:,.0f} MB")

        file = sys.stdin.buffer if str(path) == "-" else path
        return call(file, on_progress=on_progress, **options)


def _show_import(client: CommandClient, name: str, job: Job, as_json: bool, dry_run: bool) -> int:
    follow(client, job)
    if not as_json:
        say(_layout(name, job.result) if "mapping" in (job.result or {}) else name)
    status = report(job, as_json=as_json)
    if dry_run and not as_json and (job.result or {}).get("removed_ids"):
        _say_removals(client, job)
    if dry_run and status != FAILED:
        tell("This was a dry run: nothing was written.")
    return status


def _say_removals(client: CommandClient, job: Job) -> None:
    ids = job.result["removed_ids"]
    pairs = client.dataset(job.dataset_id, project=job.project).pairs(ids=ids)
    whole = len(ids) == job.counts["removed"]
    say("These would be removed:" if whole else f"The first {len(ids)} that would be removed:")
    say_table(("id", "anchor", "positive"), ([p.id, p.anchor, p.positive] for p in pairs))


def _show_preview(name: str, preview: Preview, as_json: bool) -> int:
    if as_json:
        say_json(preview.json)
    elif preview.error:
        say_table(["line", *preview.columns], ([row.line, *row.cells] for row in preview.raw_rows))
    else:
        say(_layout(name, preview.json))
        _say_rows(preview.rows)
    if preview.error:
        tell(f"Error: {name}: {explained(preview.error.body)}")
        return FAILED
    return WITH_REJECTS if any(row.error for row in preview.rows) else 0


def _say_rows(rows: list[PreviewRow]) -> None:
    pairs = [row.json | {"tags": ", ".join(row.tags)} for row in rows if not row.error]
    names = ("line", "anchor", "positive", "negative", "tags")
    if filled := [name for name in names if any(pair[name] for pair in pairs)]:
        say_table(filled, ([pair[name] for name in filled] for pair in pairs))
    for row in rows:
        if row.error:
            say(f"Rejected, line {row.line}: {explained(row.json)} ({row.error})")


def _layout(name: str, layout: Json) -> str:
    """How a file was read, so that a column taken for the wrong one, or left out, is seen."""
    how = [layout["format"], layout["compression"]]
    how.append(layout["delimiter"] not in (None, ",", "\t") and f"split at {layout['delimiter']}")
    how.append(layout["sheet"] and f"sheet {layout['sheet']}")
    how.append((layout["header_line"] or 1) > 1 and f"header on line {layout['header_line']}")
    roles = (layout["mapping"] or {}) | {"ignored": layout["ignored_columns"]}
    columns = [f"{role}: {_some(names)}" for role, names in roles.items() if names]
    return f"{name} ({', '.join(filter(None, how))}) {'; '.join(columns)}".rstrip()


def _some(names: str | list[str]) -> str:
    if isinstance(names, str):
        return names
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
