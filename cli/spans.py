"""`feedline spans`."""

from typing import Annotated

import typer

from cli.connecting import connect
from cli.terminal import AsJson, say_json, say_table, tell
from feedline.spans import Span, SpanFilter, SpanKind, SpanStatus

# The filters that listing and deleting spans share.
OfKind = Annotated[SpanKind | None, typer.Option(help="The kind of span.")]
SpanName = Annotated[str | None, typer.Option(help="The span's name.")]
Model = Annotated[str | None, typer.Option(help="The model that it called.")]
UserId = Annotated[str | None, typer.Option(help="The end user that it served.")]
SessionId = Annotated[str | None, typer.Option(help="Its conversation.")]
TraceId = Annotated[str | None, typer.Option(help="Its trace.")]
OfStatus = Annotated[SpanStatus | None, typer.Option(help="Whether it failed.")]
Since = Annotated[str | None, typer.Option(help="Received from this date or time.")]
Until = Annotated[str | None, typer.Option(help="Received before this date or time.")]


def spans(
    search: Annotated[
        str | None,
        typer.Option(
            "--search", "-q", help="A part of the input, the output or an id, in any case."
        ),
    ] = None,
    kind: OfKind = None,
    name: SpanName = None,
    model: Model = None,
    user_id: UserId = None,
    session_id: SessionId = None,
    trace_id: TraceId = None,
    status: OfStatus = None,
    error: Annotated[str | None, typer.Option(help="Its whole error message.")] = None,
    since: Since = None,
    until: Until = None,
    key: Annotated[str | None, typer.Option(help="Annotated with this key.")] = None,
    value: Annotated[str | None, typer.Option(help="With --key: its value.")] = None,
    least: Annotated[float | None, typer.Option("--min", help="With --key: at least this.")] = None,
    most: Annotated[float | None, typer.Option("--max", help="With --key: at most this.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List spans, newest first."""
    filters = SpanFilter(
        q=search,
        kind=kind,
        name=name,
        model=model,
        user_id=user_id,
        session_id=session_id,
        trace_id=trace_id,
        status=status,
        error=error,
        since=since,
        until=until,
        key=key,
        value=value,
        min=least,
        max=most,
    )
    is_filtered = any(given is not None for given in filters.values())
    filters["limit"] = limit + 1
    with connect() as client:
        found, problems = list(client.spans(**filters)), client.export_problems()
    if as_json:
        say_json([span.json for span in found[:limit]])
    elif not found:
        tell("No spans match." if is_filtered else "No spans have arrived yet.")
    else:
        say_table(("trace", "span", "name", "input", "output"), map(_row, found[:limit]))
    if len(found) > limit:
        tell(f"These are the newest {limit:,}. For more, raise --limit.")
    for problem in problems:
        tell(f"Exporter problem, last on {problem.last_seen_at:%Y-%m-%d}: {problem.message}")


def _row(span: Span) -> list[object]:
    output = f"Error: {span.error or 'unknown'}" if span.status == "error" else span.output_text
    return [span.trace_id, span.span_id, span.name or span.kind, span.input_text, output]
