"""`feedline jobs`."""

import sys
from typing import Annotated, Literal

import typer

from cli.connecting import CommandClient, connect
from cli.following import counts_of, follow, report, say_reject, stage_of
from cli.terminal import AsJson, say_json, say_table, tell
from feedline import Job
from feedline.jobs import JobFilter, Status


def jobs(
    job_id: Annotated[int | None, typer.Argument(metavar="ID", min=1, help="One job.")] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow it to its end; with no ID, all unfinished ones.")
    ] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop it at its next step.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Resume it, and follow it.")] = False,
    rejects: Annotated[
        bool, typer.Option("--rejects", help="Print its rejects; in a file or a pipe, as CSV.")
    ] = False,
    rejected_records: Annotated[
        bool, typer.Option("--rejected-records", help="Print them whole, to mend and import again.")
    ] = False,
    project: Annotated[str | None, typer.Option(help="List only this project's.")] = None,
    kind: Annotated[str | None, typer.Option(help="List only this kind.")] = None,
    status: Annotated[Status | None, typer.Option(help="List only those in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first, or show, follow, cancel or retry one."""
    if cancel + retry + rejects + rejected_records > (job_id is not None):
        raise typer.BadParameter(
            "give a job's ID and one of --cancel, --retry, --rejects and --rejected-records"
        )
    with connect() as client:
        if job_id is None:
            filters = JobFilter(project=project, kind=kind, status=status, limit=limit)
            ended = _watch_unfinished(client, filters) if watch else []
            _list(ended or list(client.jobs(**filters)), as_json)
        elif rejects or rejected_records:
            _print_rejects(client.job(job_id), "csv" if rejects else "jsonl")
        else:
            job = client.job(job_id)
            job = job.cancel() if cancel else job.retry() if retry else job
            job = follow(client, job) if watch or cancel or retry else job
            exit_status = report(job, as_json=as_json)
            raise typer.Exit(exit_status if (watch or retry) and not cancel else 0)


def _watch_unfinished(client: CommandClient, filters: JobFilter) -> list[Job]:
    queued = client.jobs(**filters | {"status": "queued", "limit": None})
    running = client.jobs(**filters | {"status": "running", "limit": None})
    unfinished = {job.id: job for job in [*queued, *running]}
    return [follow(client, unfinished[job_id]) for job_id in sorted(unfinished)][::-1]


def _print_rejects(job: Job, format: Literal["csv", "jsonl"]) -> None:
    """The file holds users' text as it is, which a terminal would obey."""
    if sys.stdout.isatty():
        for reject in job.rejects():
            say_reject(reject)
    else:
        job.export_rejects(sys.stdout.buffer, format)


def _list(found: list[Job], as_json: bool) -> None:
    if as_json:
        say_json([job.json for job in found])
    elif not found:
        tell("There are no such jobs. `feedline import FILE` starts one.")
    else:
        say_table(("id", "kind", "status", "done", "created", "counts"), map(_row, found))


def _row(job: Job) -> tuple[object, ...]:
    done, created = f"{job.progress.fraction:.0%}", f"{job.created_at:%Y-%m-%dT%H:%M:%SZ}"
    return job.id, job.kind, stage_of(job), done, created, counts_of(job)
