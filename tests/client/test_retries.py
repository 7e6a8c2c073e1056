"""What a call does when the server is busy or away, or an answer is lost."""

import io
import stat
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from feedline import Client, FeedlineError
from tests.support.servers import free_port
from tests.support.stack import environment

ROWS = [{"anchor": f"q{number}", "positive": "p"} for number in range(50)]


@pytest.fixture
def dataset(client):
    client.dataset().import_rows(ROWS).wait()
    return client.dataset()


def test_every_try_has_one_key_and_there_is_one_job(client, proxy):
    proxy.fail("POST", "/imports", "lose", 502, 429)
    job = client.dataset().import_rows(ROWS).wait()
    tries = proxy.requests("POST", "/imports")
    assert (len(tries), len({one.key for one in tries})) == (4, 1)
    assert (job.counts["created"], list(client.dataset().imports())) == (50, [job])


def test_retry_after_is_waited_for(client, proxy):
    proxy.fail("GET", "/jobs", (503, {"Retry-After": 1}))
    assert list(client.jobs()) == []
    first, second = proxy.requests("GET", "/jobs")
    assert second.at - first.at >= 1


@pytest.mark.parametrize("when", ["3600", formatdate(time.time() + 86_400, usegmt=True)], ids=len)
def test_a_wait_past_the_clients_patience_is_not_begun(client, proxy, when):
    proxy.fail("GET", "/jobs", (429, {"Retry-After": when}))
    with pytest.raises(FeedlineError) as raised:
        client.job(1)
    assert (raised.value.status, raised.value.retry_after > 3000) == (429, True)


def test_a_server_that_stays_away_is_named_without_its_password():
    url = f"http://user:secret@127.0.0.1:{free_port()}"
    client = Client(url, "k", patience=0.2, trust_env=False)
    with client, pytest.raises(FeedlineError, match="does not answer at http://127") as raised:
        client.create_project("p")
    assert (raised.value.code, raised.value.status) == ("unreachable", None)
    assert "secret" not in raised.value.message and "carried out" not in raised.value.message


def test_a_dataset_whose_answer_was_lost_is_made_once(client, proxy):
    proxy.fail("POST", "/datasets", "lose")
    assert client.dataset("FAQ").create().name == "FAQ"
    assert len(client.datasets()) == 2


def test_a_delete_whose_answer_was_lost_succeeds_but_a_second_delete_does_not(dataset, proxy):
    pair = next(dataset.pairs())
    proxy.fail("DELETE", "/examples", "lose")
    dataset.delete_pair(pair)
    with pytest.raises(FeedlineError) as raised:
        dataset.delete_pair(pair)
    assert (raised.value.status, dataset.count_pairs()) == (404, 49)


def test_a_conflict_that_may_be_with_its_own_first_try_says_so(dataset, proxy):
    pair = next(dataset.pairs())
    proxy.fail("PUT", "/examples", "lose")
    with pytest.raises(FeedlineError, match="may have been carried out"):
        dataset.change_pair(pair, positive="new")
    assert dataset.pair(pair.id).revision == pair.revision + 1


def test_a_write_that_is_not_repeatable_is_sent_again_only_if_it_cannot_have_run(client, proxy):
    proxy.fail("POST", "/projects", 429, "lose")
    with pytest.raises(FeedlineError, match="may have been carried out"):
        client.connection.send("POST", "/api/v1/projects", {"slug": "p"})
    assert len(proxy.requests("POST", "/projects")) == 2


def test_a_download_starts_again_and_replaces_a_file_only_when_whole(dataset, proxy, tmp_path):
    file = tmp_path / "train.jsonl"
    file.write_text("earlier")
    file.chmod(0o600)
    proxy.fail("GET", "/export", "cut", 403)
    with pytest.raises(FeedlineError):
        dataset.export(file, profile="pairs")
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")

    proxy.fail("GET", "/export", 429, "cut")
    dataset.export(file, profile="pairs")
    assert (list(tmp_path.iterdir()), len(file.read_text().splitlines())) == ([file], 50)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_download_into_the_callers_stream_never_repeats_bytes(dataset, proxy):
    proxy.fail("GET", "/export", 503, "cut")
    with pytest.raises(FeedlineError, match="broke off"):
        dataset.export(stream := io.BytesIO(), profile="pairs")
    assert stream.getvalue().count(b'"q0"') == 1


def test_a_program_that_is_terminated_leaves_no_part_of_a_download(dataset, api, proxy, tmp_path):
    proxy.fail("GET", "/export", "stall")
    code = "import feedline; feedline.Client().dataset().export('a.jsonl', profile='pairs')"
    env = environment(url=proxy.url, api_key=api.key)
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, env=env) as program:
        has_begun = proxy.stalled.wait(60)
        program.terminate()
    assert (has_begun, list(tmp_path.iterdir())) == (True, [])
