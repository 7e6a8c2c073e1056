"""`feedline annotate`, which sends annotations, and `feedline annotations`, which reads them."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cli.batches import BatchFile, send_batch
from cli.connecting import connect
from cli.export import output_to
from cli.terminal import AsJson, say, say_json, say_table, tell
from feedline.annotations import Annotation, AnnotationFilter, ExportProfile, Source
from feedline.versions import Format, format_of

Key = Annotated[str | None, typer.Option(help="Only annotations with this key.")]
Value = Annotated[str | None, typer.Option(help="Equal to this, or with this option.")]
Least = Annotated[float | None, typer.Option(help="A number of at least this.")]
Most = Annotated[float | None, typer.Option(help="A number of at most this.")]
Since = Annotated[str | None, typer.Option(help="From this date or time on, in UTC by default.")]
Until = Annotated[str | None, typer.Option(help="Only before this date or time.")]
FromSource = Annotated[
    Source | None, typer.Option(help="Who wrote them. For chat and preference, else reviewer.")
]
ProfileOption = Annotated[ExportProfile | None, typer.Option(help="The rows' shape; else full.")]
FormatOption = Annotated[Format | None, typer.Option(help="Else by the file's suffix, or jsonl.")]


def annotate(
    file: BatchFile,
    again: Annotated[
        bool, typer.Option("--again", help="Apply a file anew that was sent before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Set or remove annotations, from a pipe, a JSON Lines file or a table."""
    with connect() as client:
        raise typer.Exit(send_batch(client, client.annotate_batch, file, as_json, once=not again))


def annotations(
    key: Key = None,
    value: Value = None,
    min: Least = None,
    max: Most = None,
    source: FromSource = None,
    identity_id: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    trace_id: Annotated[str | None, typer.Option(help="Only those on this trace.")] = None,
    pending: Annotated[bool | None, typer.Option(help="Whether they wait for their span.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int | None, typer.Option(min=1, help="List this many; else 25.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help="Export all to it."),
    ] = None,
    profile: ProfileOption = None,
    format: FormatOption = None,
    as_json: AsJson = False,
) -> None:
    """List annotations, the latest first, or export them."""
    filters = AnnotationFilter(
        key=key,
        value=value,
        min=min,
        max=max,
        source=source,
        identity_id=identity_id,
        trace_id=trace_id,
        pending=pending,
        since=since,
        until=until,
    )
    if output and (limit or as_json):
        raise typer.BadParameter("An --output holds all that match: leave out --limit and --json.")
    if not output and (profile or format):
        raise typer.BadParameter("With --profile or --format, give --output FILE.")
    with connect() as client:
        if output:
            export_to(output, partial(client.export_annotations, **filters), profile, format)
            return
        found = list(client.annotations(limit=limit or 25, **filters))
        total = client.count_annotations(**filters)
    if as_json:
        say_json([annotation.json for annotation in found])
    elif found:
        columns = ("time", "key", "value", "identity_id", "source", "trace_id", "span_id")
        say_table(columns, map(_row, found))
    else:
        tell("No annotations match.")
    if total > len(found):
        tell(f"These are the latest {len(found):,} of {total:,}. For more, raise --limit.")


def export_to(
    file: Path, download: Callable[..., None], profile: ExportProfile | None, format: Format | None
) -> None:
    """The file `-` is standard output."""
    named = None if file == Path("-") else file
    try:
        format = format or format_of(named)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if not named and sys.stdout.isatty():  # users' text could hold a terminal's commands
        raise typer.BadParameter("Name a FILE to write to.")
    with output_to(named) as destination:
        download(destination, profile=profile, format=format)
    if named and named.is_file():
        size = named.stat().st_size
        say(f"Wrote {named} ({size:,} bytes).")
        if not size and profile not in (None, "full"):
            tell("No span has a reviewer's correction that differs from its output. Try --source.")


def _row(one: Annotation) -> list[object]:
    value = ", ".join(one.value) if isinstance(one.value, list) else one.value
    said = one.key or one.evaluator, value, one.identity_id, one.source
    return [f"{one.occurred_at:%Y-%m-%d %H:%M}", *said, one.trace_id, one.span_id]
