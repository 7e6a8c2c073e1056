"""Each area of the API, through the client."""

import gzip
import io
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_type_hints

import numpy
import pytest

import feedline
from app.imports.options import ImportOptions as ServerOptions
from feedline import Client, FeedlineError
from feedline.encoding import query
from feedline.imports import ImportOptions
from feedline.results import Result
from tests.support.api import ok
from tests.support.stack import environment

ROOT = Path(__file__).parents[2]
FOR_OTHER_PROGRAMS = ("/healthz", "/readyz", "/metrics", "/v1/traces", "/v2/otel/v1/traces")


def whole(result):
    """It has every field that its class declares, and so has each result inside it."""
    if isinstance(result, Result):
        for name in get_type_hints(type(result)):
            whole(getattr(result, name))
    elif isinstance(result, list | dict):
        for entry in result.values() if isinstance(result, dict) else result:
            whole(entry)
    return result


def refusal(call, *arguments, **options):
    with pytest.raises(FeedlineError) as raised:
        call(*arguments, **options)
    return raised.value


def rows(count):
    return ({"anchor": f"q{number}", "positive": f"p{number}"} for number in range(count))


def test_the_client_names_every_route(api):
    source = "".join(file.read_text() for file in Path(feedline.__file__).parent.glob("*.py"))
    paths = set(ok(api.get("/openapi.json"))["paths"]) - set(FOR_OTHER_PROGRAMS)
    parts = {part for path in paths for part in path.split("/") if part and "{" not in part}
    assert sorted(part for part in parts if not re.search(rf"[/\"]{part}[/\"]", source)) == []


def test_every_import_option_has_a_type():
    assert ServerOptions.model_fields.keys() - get_type_hints(ImportOptions).keys() == set()


def test_importing_it_loads_nothing_of_the_server_nor_httpx():
    show = "import sys, feedline; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", show], text=True).split()
    assert {"app", "cli", "tasks", "workers", "httpx", "pydantic"} & set(loaded) == set()


@pytest.mark.parametrize("page", ["README.md", "docs/client.md"])
def test_the_first_example_in_the_docs_runs(stack, api, tmp_path, page):
    code = re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]
    code = code.replace("feedline_client", "feedline")
    (tmp_path / "faq.csv").write_text("question,answer\nCan I get a refund?,Yes.\n")
    env = environment(url=stack.url, api_key=api.key)
    run = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(run, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Can I get a refund?" in (tmp_path / "train.jsonl").read_text()
    assert [one["value"] for one in api.everything("/api/v1/annotations")] == [4]


def test_options_are_spelled_as_in_a_query_string():
    given = {
        "tag": ["a", "b"],
        "header": False,
        "negative": "",
        "sheet": None,
        "metadata": {"lang_": "en", "draft": True},
        "from_": 3,
        "since": datetime(2026, 1, 2, tzinfo=UTC),
    }
    assert "&".join(map("=".join, query(given))) == (
        "tag=a&tag=b&header=false&negative=&metadata.lang_=en&metadata.draft=true&from=3"
        "&since=2026-01-02T00:00:00+00:00"
    )


def test_a_result_keeps_fields_that_it_does_not_know():
    class Thing(Result):
        made: datetime | None

    thing = Thing({"made": "2026-01-02T03:04:05Z", "newer": {"a": 1}})
    assert (thing.made, thing.newer) == (datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), {"a": 1})
    assert not hasattr(thing, "absent")


def test_only_a_write_makes_a_project_or_a_dataset(client):
    dataset = client.dataset("FAQ", project="support")
    assert refusal(dataset.pairs).status == 404
    assert refusal(dataset.import_rows, rows(1), dry_run=True).code == "not_found"
    assert list(client.projects()) == []

    dataset.import_rows(rows(1)).wait()
    [project] = whole(list(client.projects()))
    assert client.create_project("support") == project
    assert client.dataset(" faq", project=f"{project.owner_slug}/support").id == dataset.id
    assert whole(dataset.rename("Help")).ready_count == 1
    assert dataset.archive().archived_at and not dataset.unarchive().archived_at
    assert [one.name for one in whole(client.datasets("support")) if not one.is_default] == ["Help"]


def test_clients_that_make_one_dataset_at_once_all_get_it(client):
    def write(number):
        return client.dataset("New", project="new").save_pair(f"q{number}", "p")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, range(6)))
    assert client.dataset("New", project="new").info().ready_count == 6


def test_a_list_follows_its_pages_up_to_its_limit(client):
    dataset = client.dataset()
    dataset.import_rows(rows(230), tag="all").wait()
    assert [pair.anchor for pair in dataset.pairs(tag="ALL")] == [f"q{n}" for n in range(230)]
    assert len(list(dataset.pairs(limit=101))) == 101
    assert dataset.count_pairs(q="q22") == 11


def test_rows_may_come_from_a_data_frame_and_a_bad_one_is_a_reject(client):
    given = [
        {"anchor": "日本", "positive": numpy.str_("p"), "negative": float("nan")},
        {"anchor": "half a pair \ud83d", "positive": "p", "negative": None},
        {"anchor": "q", "positive": "p", "negative": numpy.array(["m", "n"])},
    ]
    job = whole(client.dataset().import_rows(given).wait())
    assert [reject.line for reject in whole(list(job.rejects()))] == [2]
    found = [(pair.anchor, pair.negative) for pair in client.dataset().pairs()]
    assert found == [("日本", None), ("q", "m"), ("q", "n")]
    job.export_rejects(report := io.BytesIO())
    assert b"half a pair" in report.getvalue()

    with pytest.raises(TypeError, match="Row 2 "):
        client.dataset().import_rows([given[0], ("q", "p")])
    assert list(client.jobs(kind="import")) == list(client.dataset().imports()) == [job]


def test_a_file_may_be_a_pipe_an_open_gzip_file_or_an_upload(client, tmp_path):
    dataset = client.dataset()
    reading, writing = os.pipe()
    os.write(writing, b"anchor,positive\npipe,p\n")
    os.close(writing)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"anchor,positive\ngzip,p\n"))
    with os.fdopen(reading, "rb") as pipe, gzip.open(tmp_path / "a.gz") as unzipped:
        dataset.import_file(pipe).wait()
        dataset.import_file(unzipped).wait()

    upload = whole(dataset.upload(io.BytesIO(b"x,y\nupload,p\n"), filename="u.csv"))
    assert dataset.preview(upload).error.code == "mapping_required"
    assert whole(dataset.preview(upload, anchor="x", positive="y")).rows[0].anchor == "upload"
    dataset.import_file(dataset.get_upload(upload.id), anchor="x", positive="y").wait()
    dataset.delete_upload(upload)
    assert list(dataset.uploads()) == []
    assert [pair.anchor for pair in dataset.pairs()] == ["pipe", "gzip", "upload"]


def test_a_failed_job_raises_and_spells_its_fix_as_arguments(client):
    content = "anchor,positive\ncafé,p\n".encode("cp1252")
    job = client.dataset().import_file(io.BytesIO(content))
    error = refusal(job.wait)
    assert (error.code, error.body["job_id"]) == ("invalid_encoding", job.id)
    assert 'encoding="cp1252"' in error.message and str(error) == error.message
    assert job.retry().wait(check=False).status == client.job(job.id).cancel().status == "failed"
    client.dataset().import_file(io.BytesIO(content), **error.fixes[0].options).wait()
    assert [pair.anchor for pair in client.dataset().pairs()] == ["café"]


def test_an_option_that_the_client_does_not_know_is_the_servers_to_judge(client):
    error = refusal(client.dataset().import_rows, rows(1), colour="red")
    assert (error.status, error.code, error.details[0]["field"]) == (
        400,
        "invalid_request",
        "colour",
    )


def test_curating(client):
    dataset = client.dataset()
    tag = whole(dataset.create_tag("good"))
    first = whole(dataset.save_pair("refund?", "Money comes back in a week.", tag_ids=[tag.id]))
    changed = dataset.change_pair(first, negative="No.")
    assert refusal(dataset.delete_pair, first).status == 409
    assert dataset.pair(first.id) == changed
    assert whole(dataset.search("money")).data[0].example_id == first.id

    [untagged] = dataset.replace_tags([(changed, [])])
    dataset.change_pairs("add_tags", {"q": "refund"}, tag_ids=[tag.id]).wait()
    dataset.rename_tag("good", "best")
    assert (untagged.tag_ids, [(t.name, t.count) for t in dataset.tags()]) == ([], [("best", 1)])
    assert dataset.audit().wait().kind == "audit"
    dataset.delete_pair(first.id)
    dataset.delete_tag("best")
    assert dataset.count_pairs() == 0 and "best" not in [tag.name for tag in dataset.tags()]


def test_versions(client, tmp_path):
    dataset = client.dataset()
    dataset.import_rows(rows(3)).wait()
    dataset.import_rows(rows(1), tag=["bad"]).wait()
    with pytest.raises(FileNotFoundError):
        dataset.export(tmp_path / "nowhere/a.jsonl", profile="pairs")
    with pytest.raises(ValueError, match=r"no \.gz file"):
        dataset.export(tmp_path / "a.jsonl.gz", profile="pairs")

    version = whole(dataset.export(tmp_path / "a.parquet", profile="pairs", exclude_tag="bad"))
    assert (tmp_path / "a.parquet").read_bytes().startswith(b"PAR1")
    assert version.profiles["pairs"]["train"].rows == 2
    assert [pair.anchor for pair in whole(list(dataset.frozen_pairs(version)))] == ["q1", "q2"]
    assert list(dataset.versions()) == [version]
    assert dataset.export(tmp_path / "b.jsonl", profile="full", exclude_tag="bad") == version
    with pytest.raises(FeedlineError, match="no rows"):
        dataset.export(tmp_path / "c.jsonl", profile="triplets")

    later = dataset.export(tmp_path / "c.jsonl", profile="pairs")
    assert whole(dataset.diff(later, version)).json == {"added": 1, "removed": 0}
    assert [pair.anchor for pair in whole(list(dataset.changed_pairs(later, version)))] == ["q0"]
    dataset.delete_version(version)
    assert list(dataset.versions()) == [later]


def test_findings(client):
    dataset = client.dataset()
    dataset.import_rows([{"anchor": "Echo", "positive": "echo"}]).wait()
    dataset.audit().wait()
    [finding] = whole(list(dataset.findings()))
    dataset.keep(finding.example_id, tag=finding.tag)
    assert list(dataset.findings()) == []


def test_the_corpus(client):
    dataset = client.dataset()
    dataset.import_rows([{"text": "A passage"}], into="corpus").wait()
    assert [passage.text for passage in whole(list(dataset.corpus()))] == ["A passage"]


def test_a_search_can_be_reviewed_as_soon_as_it_is_recorded(client):
    dataset = client.dataset("Searches", project="new")
    event_id = dataset.record_search("q", ["wrong", {"text": "right", "metadata": {"a": 1}}])
    whole(dataset.review(event_id, {1: False, 2: True}))
    dataset.promote(event_id).wait()
    assert [(pair.positive, pair.negative) for pair in dataset.pairs()] == [("right", "wrong")]

    event = {"event_id": "a/b?c#d%", "query": "r", "results": [{"rank": 1, "text": "t"}]}
    dataset.record_searches([event]).wait()
    review = {"judgments": [{"rank": 1, "relevant": True}]}
    dataset.promote_batch([{"event_id": event["event_id"], "review": review}]).wait()
    assert dataset.event(event["event_id"]).state == "promoted"
    dataset.delete_event(event_id)
    assert [one.event_id for one in dataset.events()] == [event["event_id"]]


@pytest.mark.parametrize("trace_id", ["a/b ?#%2F é", ".."])
def test_spans_and_annotations(client, errors, trace_id):
    whole(client.define("answer", "correction", title="Right answer"))
    ids = client.record_span("deployment", trace_id=trace_id, input="q", output="wrong")
    judged = whole(client.record_evaluation(*ids, "judge", True, output_type="boolean"))
    client.correct_evaluation(*ids, judged.id, False, explanation="It is not.")
    client.annotate(*ids, "answer", "right", identity_id="ann")
    assert client.flush() and errors == []

    span = whole(client.span(*ids))
    assert (span.annotations[0].value, span.evaluations[0].effective_value) == ("right", False)
    assert list(client.spans()) == [span] and list(client.logs()) == [client.log(span.log_id)]
    assert len(whole(list(client.annotations(since=datetime.now(UTC) - timedelta(1))))) == 2
    assert whole(client.annotation_summary()).evaluators[0].corrected == 1
    client.export_reference_pairs(file := io.BytesIO())
    assert json.loads(file.getvalue())["corrected"] == "right"

    client.clear_annotations(*ids, ["answer"], [judged.id]).wait()
    assert client.count_annotations() == 0
    assert client.change_definition("answer", "text").title == "Right answer"
    client.delete_definition("answer")
    client.delete_trace(trace_id)
    assert list(client.definitions()) == list(client.spans()) == []


def test_a_feedback_key_names_its_dataset_by_id(stack, api, client, errors):
    dataset_id, key = client.dataset().create().id, stack.client(api.owner, "feedback").key
    with Client(stack.url, key, on_error=errors.append, trust_env=False) as app:
        app.dataset().record_search("lost", [])
        app.dataset(dataset_id, project=f"{api.owner}/default").record_search("kept", [])
    assert [event.query for event in client.dataset().events()] == ["kept"]
    assert [(e.item["query"], "OWNER/PROJECT" in e.message) for e in errors] == [("lost", True)]
