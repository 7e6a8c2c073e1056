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

from feedline import Client

SAMPLES = Path(__file__).parent
FEEDLINE = Path(sys.executable).with_name("feedline")
SOME_REJECTED = 3


def tour(client: Client, home: Path) -> None:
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

    heading("A rider clicks a search's second result. A person accepts what that suggests.")
    click_to_pair(client)
    feedline("pairs", "--search", "raise the saddle")

    heading(
        "A rider gives an answer a thumb down. A reviewer corrects it, which gives a preference."
    )
    record_calls(client)
    feedline("annotate", "ratings.jsonl")
    feedline("queues", "create", "Thumbs down", "--ask", "right_answer")
    feedline("queues", "fill", "Thumbs down", "--key", "thumb", "--value", "false")
    review_the_queue(client)
    feedline("queues", "progress", "Thumbs down")
    preferences = home / "preferences.jsonl"
    feedline("annotations", "--output", str(preferences), "--profile", "preference")
    print(preferences.read_text(), end="")

    heading("Each of those was a job, which any client can look up later.")
    feedline("jobs")


def click_to_pair(client: Client) -> None:
    dataset = client.dataset()
    results = ["Helmets are free at every station.", "Open the lever under the seat, then lift it."]
    event_id = dataset.record_search("How do I raise the saddle?", results)
    dataset.signal(event_id, 1, "not_helpful", identity_id="rider-1")
    dataset.signal(event_id, 2, "click", identity_id="rider-1")
    client.flush()
    dataset.accept_suggestion(dataset.event(event_id))
    dataset.promote(event_id).wait()


def record_calls(client: Client) -> None:
    client.define("thumb", "boolean", title="Thumb up")
    client.define("right_answer", "correction", title="Right answer")
    for trace_id, question, answer in [
        ("chat-1", "Is pausing a ride free?", "Yes, for up to an hour."),
        ("chat-2", "Do I need my own helmet?", "No, helmets are free at every station."),
    ]:
        ids = {"trace_id": trace_id, "span_id": "answer"}
        client.record_span("chat_completion", **ids, input=question, output=answer)
    client.flush()


def review_the_queue(client: Client) -> None:
    """As a reviewer does in the console."""
    key = client.create_key("support", scope="review").key
    with Client(client.connection.address, key, trust_env=False) as reviewer:
        queue = reviewer.queue("Thumbs down")
        while item := queue.next():
            correction = "No. The clock keeps running while you are paused."
            reviewer.annotate(item.trace_id, item.span_id, "right_answer", correction)
            queue.done(item)


def heading(text: str) -> None:
    print(f"\n\n# {text}", flush=True)


def feedline(*arguments: str, status: int = 0) -> None:
    print(f"\n$ feedline {shlex.join(arguments)}", flush=True)
    if subprocess.run([FEEDLINE, *arguments], cwd=SAMPLES).returncode != status:
        sys.exit("That command did not end as it should.")


@contextmanager
def server(home: Path) -> Iterator[Client]:
    """`feedline serve` on a free port, with none of the user's own settings."""
    for name in [name for name in os.environ if name.startswith("FEEDLINE_")]:
        del os.environ[name]
    os.environ.update(FEEDLINE_HOME=str(home), FEEDLINE_LOG_LEVEL="warning")
    with subprocess.Popen([FEEDLINE, "serve", "--port", "0"], stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                sys.exit("The server did not start.")
            url, key = ((home / name).read_text().strip() for name in ("address", "key"))
            with Client(url, key, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    folder.mkdir()
    with server(folder) as client:
        tour(client, folder)
    heading("To see all this in the console:")
    print(f"\nFEEDLINE_HOME={shlex.quote(str(folder))} {shlex.quote(str(FEEDLINE))} serve")
