"""`feedline queues`, for whoever leads a review. Reviewers work in the console or the client."""

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cli.annotations import (
    FormatOption,
    FromSource,
    Key,
    Least,
    Most,
    ProfileOption,
    Since,
    Until,
    Value,
    export_to,
)
from cli.connecting import connect
from cli.following import follow, report
from cli.terminal import AsJson, say, say_json, say_table, tell
from feedline.spans import SpanFilter, SpanKind, SpanStatus

commands = typer.Typer(help="Hand spans to reviewers, and take the result.", no_args_is_help=True)

QueueName = Annotated[str, typer.Argument(metavar="QUEUE", help="Its name or id.")]
Keys = Annotated[
    list[str] | None, typer.Option("--ask", help="A key to ask for; else all. Can be repeated.")
]
Reviewers = Annotated[int | None, typer.Option(min=1, help="How many people do each item.")]
Description = Annotated[str | None, typer.Option(help="What reviewers should look for.")]
Exact = Annotated[str | None, typer.Option(help="Only spans with exactly this.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


@commands.command("list")
def list_queues(as_json: AsJson = False) -> None:
    """List the queues, newest first."""
    with connect() as client:
        found = list(client.queues())
    if as_json:
        say_json([queue.json for queue in found])
    elif found:
        counts = ("items_count", "done_count")
        rows = ([q.id, q.display_name, *map(q.metadata.get, counts)] for q in found)
        say_table(("id", "name", "items", "done"), rows)
    else:
        tell("There are no queues. `feedline queues create NAME` makes one.")


@commands.command()
def create(
    name: str,
    keys: Keys = None,
    reviewers_per_item: Reviewers = None,
    description: Description = None,
    as_json: AsJson = False,
) -> None:
    """Make an empty queue."""
    with connect() as client:
        queue = client.create_queue(
            name, keys=keys, reviewers_per_item=reviewers_per_item, description=description
        )
    if as_json:
        say_json(queue.json)
    else:
        say(f"Made queue {queue.id}. Add spans with: feedline queues fill {queue.id}")


@commands.command()
def change(
    queue: QueueName,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    keys: Keys = None,
    reviewers_per_item: Reviewers = None,
    description: Description = None,
) -> None:
    """Change a queue. Asking for more reviewers opens its finished items again."""
    with connect() as client:
        (found := client.queue(queue)).change(
            name=name, keys=keys, reviewers_per_item=reviewers_per_item, description=description
        )
    say(f"Changed queue {found.id}.")


@commands.command()
def fill(
    queue: QueueName,
    key: Key = None,
    value: Value = None,
    min: Least = None,
    max: Most = None,
    search: Annotated[
        str | None, typer.Option("--search", "-q", help="A part of the input or the output.")
    ] = None,
    kind: Annotated[SpanKind | None, typer.Option(help="Only spans of this kind.")] = None,
    status: Annotated[SpanStatus | None, typer.Option(help="Only failed or sound calls.")] = None,
    name: Exact = None,
    model: Exact = None,
    user_id: Exact = None,
    session_id: Exact = None,
    trace_id: Exact = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many, the newest.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add the spans that match, or else all."""
    filters = SpanFilter(key=key, value=value, min=min, max=max, q=search, kind=kind, status=status)
    filters |= SpanFilter(name=name, model=model, user_id=user_id, session_id=session_id)
    filters |= SpanFilter(trace_id=trace_id, since=since, until=until, limit=limit)
    with connect() as client:
        job = follow(client, client.queue(queue).fill(**filters))
        raise typer.Exit(report(job, as_json=as_json))


@commands.command()
def progress(queue: QueueName, as_json: AsJson = False) -> None:
    """Show how much is done, by whom, and how often they agreed."""
    with connect() as client:
        found = client.queue(queue).progress()
    if as_json:
        say_json(found.json)
        return
    say(f"{found.done:,} of {found.items:,} done, {found.disputed:,} disputed.")
    if found.reviewers:
        rows = ([one.identity_id, one.done, one.skipped] for one in found.reviewers)
        say_table(("reviewer", "done", "skipped"), rows)
    if compared := [[one.key, one.compared, one.agreed] for one in found.keys if one.compared]:
        say_table(("key", "compared", "agreed"), compared)


@commands.command()
def items(
    queue: QueueName,
    done: Annotated[bool | None, typer.Option(help="Only finished, or only open ones.")] = None,
    disputed: Annotated[bool, typer.Option("--disputed", help="Reviewers differ.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List a queue's items, in the order in which they are handed out."""
    with connect() as client:
        every = client.queue(queue).items(done=done, disputed=disputed or None)
        found = list(islice(every, limit + 1))
    if as_json:
        say_json([item.json for item in found[:limit]])
    elif found:
        rows = ([it.id, it.trace_id, it.span_id, ", ".join(it.done_by)] for it in found[:limit])
        say_table(("id", "trace_id", "span_id", "done by"), rows)
    else:
        tell("No items match.")
    if len(found) > limit:
        tell(f"These are the first {limit:,}. For more, raise --limit.")


@commands.command()
def export(
    queue: QueueName,
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)],
    profile: ProfileOption = None,
    format: FormatOption = None,
    key: Key = None,
    source: FromSource = None,
) -> None:
    """Download the annotations on a queue's spans."""
    with connect() as client:
        download = partial(client.queue(queue).export, key=key, source=source)
        export_to(file, download, profile, format)


@commands.command()
def delete(queue: QueueName, yes: Yes = False) -> None:
    """Delete a queue and its progress. Its spans and their annotations stay."""
    with connect() as client:
        found = client.queue(queue)
        if not yes:
            count = found.metadata["items_count"]
            typer.confirm(f"Delete queue {found.id} and its {count:,} items?", abort=True, err=True)
        found.delete()
    say(f"Deleted queue {found.id}.")
