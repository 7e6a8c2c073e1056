"""From a thumb to a preference file, by the client and by the command."""

import json

import pytest

from feedline import Client, FeedlineError


@pytest.fixture
def rated(client):
    client.define("thumb", "boolean")
    client.define("answer", "correction")
    for question, thumb in [("Good?", True), ("Bad?", False), ("Worse?", False)]:
        span = client.record_span("chat_completion", input=question, output="No idea.")
        client.annotate(*span, "thumb", thumb, identity_id="user-7")


def review(client, stack, queue_name):
    key = client.create_key("ana", scope="review")
    assert key.key not in repr(key)
    with Client(stack.url, key.key, trust_env=False) as ana:
        queue = ana.queue(queue_name)
        while item := queue.next():
            ana.annotate(
                item.trace_id, item.span_id, "answer", f"Re: {queue.span(item).input_text}"
            )
            queue.done(item)
    return key


def chosen(file):
    return [json.loads(line)["chosen"][0]["content"] for line in file.read_text().splitlines()]


def test_the_client_fills_works_and_exports_a_queue(client, stack, rated, tmp_path):
    queue = client.create_queue("Bad calls", keys=["answer"])
    assert queue.fill(key="thumb", value=False).wait().counts["added"] == 2
    key = review(client, stack, "Bad calls")
    assert [(one.identity_id, one.done) for one in queue.progress().reviewers] == [("ana", 2)]
    queue.export(tmp_path / "queue.jsonl", profile="preference")
    client.export_annotations(tmp_path / "all.jsonl", profile="preference")
    assert (
        chosen(tmp_path / "queue.jsonl")
        == chosen(tmp_path / "all.jsonl")
        == ["Re: Worse?", "Re: Bad?"]
    )

    first, second = queue.items(done=True)
    queue.remove(first.trace_id, first.span_id)
    queue.change(name="Again", reviewers_per_item=2)
    assert queue.add([(second.trace_id, second.span_id)])[0].done_by == ["ana"]
    queue.skip(queue.next(identity_id="bo"), identity_id="bo")
    assert client.queue("Again").metadata == {"items_count": 1, "done_count": 0}
    queue.clear()
    queue.delete()
    with pytest.raises(FeedlineError, match="No queue is named"):
        client.queue("Again")
    assert "/sign-in#" in client.sign_in_link(key.id)
    client.revoke_key(key.id)
    assert next(client.keys()).revoked_at


def test_the_command_leads_a_review(client, stack, api, rated, tmp_path):
    def run(*arguments):
        ended = stack.run(*arguments, api=api)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    client.flush()
    assert run("annotations", "--value", "false").count("user-7") == 2
    run("queues", "create", "Bad calls", "--ask", "answer")
    assert "1 added" in run(
        "queues", "fill", "Bad calls", "--key", "thumb", "--value", "false", "-q", "bad"
    )
    key = review(client, stack, "Bad calls")
    assert run("queues", "progress", "Bad calls").startswith("1 of 1 done")
    run("queues", "export", "Bad calls", tmp_path / "out.jsonl", "--profile", "preference")
    assert chosen(tmp_path / "out.jsonl") == ["Re: Bad?"]
    link = run("keys", "link", key.id).strip()
    assert link.startswith(f"{stack.url}/sign-in#")
    assert api.post("/sign-in", json={"link": link.partition("#")[2]}).status_code == 204
