"""Following a job to its end, and telling how it went."""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import typer

from cli.connecting import CommandClient
from cli.terminal import counted, explained, printable, say, say_json, tell
from feedline import Job
from feedline.jobs import Reject

FAILED, WITH_REJECTS, INTERRUPTED = 1, 3, 130
FIRST_REJECTS = 5
STAGE_SECONDS, LINE_SECONDS = 1, 5

Show = Callable[[str, float, str], None]  # the stage, the fraction done, and a note

_WAITING: dict[str | None, str] = {
    "worker": "waiting for a worker; none is alive",
    "turn": "waiting for its turn",
    "retry": "waiting to try again",
}


@contextmanager
def progress_bar() -> Iterator[Show]:
    """On standard error. Where that is no terminal, lines, and none for work that is quick."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    with bar:
        task = bar.add_task("", total=1, note="")
        yield lambda stage, fraction, note: bar.update(
            task, description=printable(stage), completed=fraction, note=note
        )


def follow(client: CommandClient, job: Job) -> Job:
    """The job as it ended. Ctrl-C leaves it be, and says how to pick it up again."""
    start = time.monotonic()
    try:
        with progress_bar() as show:
            while not job.finished_at:
                show(f"Job {job.id}: {stage_of(job)}", job.progress.fraction, _amount(job))
                time.sleep(min(0.01 + (time.monotonic() - start) / 50, 0.5))
                job.refresh()
    except KeyboardInterrupt:
        state = "is paused, with nothing lost" if client.is_private else "goes on"
        tell(f"Job {job.id} {state}. Pick it up with: feedline jobs {job.id} --watch")
        raise typer.Exit(INTERRUPTED) from None
    return job


def report(job: Job, *, as_json: bool) -> int:
    """Print the job's counts, first rejects and error. Gives the exit status that it calls for."""
    if as_json:
        say_json(job.json)
    else:
        summary = f"Job {job.id} ({job.kind}) {stage_of(job)}"
        say(": ".join(filter(None, [summary, counts_of(job)])))
        _say_first_rejects(job)
    if job.error:
        tell(f"Error: {explained(job.error.body)}")
    if job.status in ("failed", "cancelled"):
        return FAILED
    return WITH_REJECTS if job.counts.get("rejected") else 0


def stage_of(job: Job) -> str:
    if job.taken_back_at:
        return "taken back"
    running = job.progress.phase if job.status == "running" else None
    return _WAITING.get(job.waiting_for) or running or job.status


def counts_of(job: Job) -> str:
    return in_words(job.counts) if job.status == "succeeded" or any(job.counts.values()) else ""


def in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(count, name.replace("_", " ")) for name, count in counts.items())


def say_reject(reject: Reject, lines_before: int = 0) -> None:
    say(f"  line {lines_before + reject.line}: {explained(reject.json)} ({reject.error})")
    if reject.excerpt:
        say(f"    {reject.excerpt}")


def _say_first_rejects(job: Job) -> None:
    rejects = list(job.rejects(FIRST_REJECTS + 1)) if job.counts.get("rejected") else []
    for reject in rejects[:FIRST_REJECTS]:
        say_reject(reject)
    if rejects[FIRST_REJECTS:]:
        say(f"  For all of them: feedline jobs {job.id} --rejects > rejects.csv")


def _amount(job: Job) -> str:
    done, total = job.progress.done, job.progress.total
    return f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""


def _progress_lines() -> Show:
    last_stage, last_time = "", time.monotonic()

    def show(stage: str, fraction: float, note: str) -> None:
        nonlocal last_stage, last_time
        if time.monotonic() > last_time + (LINE_SECONDS if stage == last_stage else STAGE_SECONDS):
            tell(", ".join(filter(None, [stage, f"{fraction:.0%}", note])))
            last_stage, last_time = stage, time.monotonic()

    return show
