"""A tour of Feedline on a real server and worker: `python examples/demo/run.py NEW_FOLDER`.

The samples describe an imaginary bike hire. They were written and labelled by a model.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

SAMPLES = Path(__file__).parent
FEEDLINE = Path(sys.executable).with_name("feedline")
SOME_REJECTED = 3


def tour(api: httpx.Client, home: Path) -> None:
    heading("Import a help centre's questions and answers. One row is bad, and one is a repeat.")
    feedline("import", "help-centre.csv", "--tag", "help-centre", status=SOME_REJECTED)
    feedline("pairs", "--limit", "3")

    heading("Promote reviewed searches to pairs.")
    feedline("promote", "reviewed-searches.jsonl")
    feedline("pairs", "--origin", "search_feedback")

    heading("Audit the pairs, and export a frozen version without the doubtful ones.")
    feedline("audit")
    doubtful = ["--exclude-tag", "audit:near_duplicate", "--exclude-tag", "audit:false_negative"]
    feedline("export", str(home / "triplets.jsonl"), "--profile", "triplets", *doubtful)

    heading("Record a model's answer, rate it, and correct it.")
    rating = {"key": "rating", "title": "Rating", "type": "range", "min": 1, "max": 5}
    right_answer = {"key": "right_answer", "title": "Right answer", "type": "correction"}
    call = {"input": "Is pausing a ride free?", "output": "Yes, for up to an hour."}
    span = {"trace_id": "chat-1", "span_id": "answer", "kind": "chat_completion", **call}
    for definition in (rating, right_answer):
        request(api, "POST", "/api/v1/annotation-definitions", definition)
    request(api, "POST", "/api/v1/spans", span)
    feedline("annotate", "ratings.jsonl")
    print(request(api, "GET", "/api/v1/reference-pairs"), end="")

    heading("Each of those was a job, which any client can look up later.")
    feedline("jobs")


def heading(text: str) -> None:
    print(f"\n\n# {text}", flush=True)


def feedline(*arguments: str, status: int = 0) -> None:
    print(f"\n$ feedline {shlex.join(arguments)}", flush=True)
    if subprocess.run([FEEDLINE, *arguments], cwd=SAMPLES).returncode != status:
        sys.exit("That command did not end as it should.")


def request(api: httpx.Client, method: str, path: str, body: object = None) -> str:
    print(f"{method} {path}", flush=True)
    return api.request(method, path, json=body).raise_for_status().text


@contextmanager
def server(home: Path) -> Iterator[httpx.Client]:
    """`feedline serve` on a free port, with none of the user's own settings."""
    for name in [name for name in os.environ if name.startswith("FEEDLINE_")]:
        del os.environ[name]
    os.environ.update(FEEDLINE_HOME=str(home), FEEDLINE_LOG_LEVEL="warning")
    with subprocess.Popen([FEEDLINE, "serve", "--port", "0"], stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                sys.exit("The server did not start.")
            url, key = ((home / name).read_text().strip() for name in ("address", "key"))
            headers = {"Authorization": f"Bearer {key}"}
            with httpx.Client(base_url=url, headers=headers, trust_env=False) as api:
                yield api
        finally:
            process.terminate()


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir()
    with server(folder) as client:
        tour(client, folder)
    heading("To see all this in the console:")
    print(f"\nFEEDLINE_HOME={shlex.quote(str(folder))} {shlex.quote(str(FEEDLINE))} serve")
