"""`feedline delete` and `feedline erase`. Each shows what would go, and asks, unless `--yes`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, cast

import typer

from cli.connecting import CommandClient, ProjectName, connect
from cli.following import follow, in_words, report
from cli.spans import Model, OfKind, OfStatus, SessionId, Since, SpanName, TraceId, Until, UserId
from cli.terminal import AsJson, CommandFailed, counted, say, tell
from feedline import Job
from feedline.spans import SpanFilter

commands = typer.Typer(help="Delete a dataset, a project or spans for good.", no_args_is_help=True)

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count, and delete nothing.")]
WithVersions = Annotated[
    bool, typer.Option("--delete-versions", help="Delete frozen versions too.")
]

_OF_THE_COMMAND = ("everything", "yes", "dry_run", "as_json")


@commands.command()
def dataset(
    name: Annotated[str, typer.Argument(help="Its name or id. It must be archived.")],
    project: ProjectName = None,
    archive: Annotated[bool, typer.Option("--archive", help="Archive it first.")] = False,
    delete_versions: WithVersions = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete a dataset, with its pairs, corpus, retrieval events, jobs and files."""
    with connect() as client:
        target = client.dataset(name, project=project)
        found = target.info()
        if found.archived_at is None and not found.is_default and not archive:
            raise CommandFailed(f"The dataset {found.name!r} is open. Give --archive.")
        is_reopened = archive and found.archived_at is None
        if is_reopened:
            target.archive()
        start = partial(target.delete, found.name, delete_versions=delete_versions)
        try:
            if not (yes or dry_run):
                _ask(client, start(dry_run=True), f"Delete the dataset {found.name!r}")
            job = start(dry_run=dry_run)
            is_reopened &= dry_run
            _finish(client, job, as_json)
        finally:
            if is_reopened:
                target.unarchive()


@commands.command()
def project(
    slug: Annotated[str, typer.Argument(help="The project's slug.")],
    delete_versions: WithVersions = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete a project, with all of its datasets, tags and uploads."""
    with connect() as client:
        start = partial(client.delete_project, slug, delete_versions=delete_versions)
        if not (yes or dry_run):
            _ask(client, start(dry_run=True), f"Delete the project {slug!r}")
        _finish(client, start(dry_run=dry_run), as_json)


@commands.command()
def spans(
    context: typer.Context,
    q: Annotated[
        str | None, typer.Option("--search", "-q", help="A part of the input, output or an id.")
    ] = None,
    kind: OfKind = None,
    name: SpanName = None,
    model: Model = None,
    user_id: UserId = None,
    session_id: SessionId = None,
    trace_id: TraceId = None,
    status: OfStatus = None,
    since: Since = None,
    until: Until = None,
    everything: Annotated[bool, typer.Option("--all", help="Needed with no filter.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete the spans that match, with their annotations and evaluations."""
    given = {k: v for k, v in context.params.items() if k not in _OF_THE_COMMAND and v is not None}
    if not (given or everything):
        raise typer.BadParameter("give a filter, or --all")
    with connect() as client:
        start: Callable[..., Job] = partial(
            client.delete_spans, all=everything, **cast(SpanFilter, given)
        )
        agreed = None
        if not (yes or dry_run):
            agreed = _ask(client, start(dry_run=True), "Delete these spans")["spans"]
        _finish(client, start(dry_run=dry_run, expected_count=agreed), as_json)


def erase(
    identity_id: Annotated[str, typer.Argument(help="Their identity_id, or spans' user_id.")],
    reviewer: Annotated[
        bool, typer.Option("--reviewer", help="Also what a key of this name wrote as itself.")
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Erase one person's annotations, signals, traces and searches, and every copy of them."""
    with connect() as client:
        start = partial(client.erase, identity_id, reviewer=reviewer)
        if not (yes or dry_run):
            _ask(client, start(dry_run=True), f"Erase {identity_id!r}")
        _finish(client, start(dry_run=dry_run), as_json)


def _ask(client: CommandClient, dry_run: Job, question: str) -> dict[str, int]:
    """Returns the counts that were agreed to."""
    found = follow(client, dry_run).wait()
    tell(f"This takes: {in_words(found.counts)}.")
    _show_what_stays(found.result or {}, tell)
    tell(f"{question} for good? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise CommandFailed("Nothing was deleted. Answer y, or give --yes.")
    return found.counts


def _finish(client: CommandClient, job: Job, as_json: bool) -> None:
    status, result = report(follow(client, job), as_json=as_json), job.result or {}
    if not as_json:
        _show_what_stays(result, say)
    if result.get("dry_run"):
        tell("This was a dry run: nothing was deleted.")
    raise typer.Exit(status)


def _show_what_stays(result: dict[str, Any], show: Callable[[str], None]) -> None:
    if count := result.get("kept_pair_count"):
        show(f"Kept for another supplier: {counted(count, 'pairs')}")
    for pair in result.get("kept_pairs", ()):
        show(f"  pair {pair['example_id']} of dataset {pair['dataset_id']}")
    for one in result.get("versions", ()):
        place = f"{one['version_id']} of dataset {one['dataset_id']} ({one['project']})"
        show(f"Version {place} is frozen, and holds {counted(one['pairs'], 'pairs')} of theirs.")
