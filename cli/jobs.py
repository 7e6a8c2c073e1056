"""`feedline jobs`."""

import sys
from typing import Annotated, Literal

import typer

from cli.client import Client, Json, connect
from cli.following import counts_of, follow, report, stage_of
from cli.terminal import AsJson, say_json, say_table, tell

JOBS = "/api/v1/jobs"

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


def jobs(
    job_id: Annotated[int | None, typer.Argument(metavar="ID", min=1, help="One job.")] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Follow it to its end; with no ID, all unfinished ones.")
    ] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop it at its next step.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Resume it, and follow it.")] = False,
    rejects: Annotated[bool, typer.Option("--rejects", help="Print its rejects as CSV.")] = False,
    project: Annotated[str | None, typer.Option(help="List only this project's.")] = None,
    kind: Annotated[str | None, typer.Option(help="List only this kind.")] = None,
    status: Annotated[Status | None, typer.Option(help="List only those in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="List this many at most.")] = 25,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first, or show, follow, cancel or retry one."""
    if cancel + retry + rejects > (job_id is not None):
        raise typer.BadParameter("give a job's ID and one of --cancel, --retry and --rejects")
    with connect() as client:
        if job_id is None:
            filters = {"project": project, "kind": kind, "status": status}
            ended = _watch_unfinished(client, filters) if watch else []
            _list(ended or list(client.pages(JOBS, limit, **filters)), as_json)
        elif rejects:
            client.download(f"{JOBS}/{job_id}/rejects", sys.stdout.buffer, format="csv")
        else:
            action = "cancel" if cancel else "retry" if retry else None
            path = f"{JOBS}/{job_id}"
            job = client.post(f"{path}/{action}") if action else client.get(path)
            job = follow(client, job) if watch or action else job
            exit_status = report(client, job, as_json=as_json)
            raise typer.Exit(exit_status if (watch or retry) and not cancel else 0)


def _watch_unfinished(client: Client, filters: dict[str, str | None]) -> list[Json]:
    unfinished = {
        job["id"]: job
        for status in ("queued", "running")
        for job in client.pages(JOBS, None, **filters | {"status": status})
    }
    return [follow(client, unfinished[job_id]) for job_id in sorted(unfinished)][::-1]


def _list(found: list[Json], as_json: bool) -> None:
    if as_json:
        say_json(found)
    elif not found:
        tell("There are no such jobs. `feedline import FILE` starts one.")
    else:
        say_table(("id", "kind", "status", "done", "created", "counts"), map(_row, found))


def _row(job: Json) -> tuple[object, ...]:
    done, created = f"{job['progress']['fraction']:.0%}", job["created_at"][:19] + "Z"
    return job["id"], job["kind"], stage_of(job), done, created, counts_of(job)
