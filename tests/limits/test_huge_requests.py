"""What is huge is refused or worked on in parts, and no process grows past 400 MB."""

import gzip
import stat

import pytest

from tests.support import rude
from tests.support.api import ok, refused
from tests.support.curating import record, search
from tests.support.feedback import BATCHES
from tests.support.stack import peak_bytes


@pytest.fixture
def stack(module_stack, database):
    """Of these tests alone, since it is judged by the most memory that it ever held."""
    stack = module_stack(database, api_processes=1, bulk_slots=1)
    yield stack
    assert max(map(peak_bytes, stack.family())) < 400e6


def on_sqlite(test):
    return pytest.mark.parametrize("database", ["sqlite"])(test)


@on_sqlite
def test_json_of_too_many_small_values_is_refused_before_it_is_parsed(api):
    many, too_many = rude.small_objects(1_900_000), (413, "too_many_values")
    assert refused(api.post(rude.SPANS, content=rude.span_of(many))) == too_many
    assert refused(api.post(BATCHES, content=many)) == too_many
    assert refused(api.post(f"{api.dataset}/examples", content=many)) == too_many
    assert refused(api.post(rude.SPANS, content=rude.unknown_fields(1_190_000))) == too_many

    line = rude.span_of(rude.small_objects(590_000))
    job = api.succeeded(api.post(BATCHES, content=b"{}\n" + line))
    assert api.rejects(job)[1]["error"] == "too_many_values"


@on_sqlite
def test_a_request_without_a_key_is_small(stack, api):
    sign_in = api.post("/sign-in", json={"key": "x" * 5000}, headers={"Authorization": ""})
    assert refused(sign_in) == (413, "too_large")


@pytest.mark.parametrize("route", ["imports", "promotions"])
def test_an_input_that_is_all_rejects_fails_early_and_stores_few(stack, api, route):
    header = b"anchor,positive\n" if route == "imports" else b"{}\n"
    content = gzip.compress(header) + rude.bad_lines()
    job = api.ended(api.post(f"{api.dataset}/{route}", content=content))

    assert job["error"]["error"] == "all_rejected"
    assert 100_000 <= job["counts"]["rows"] == job["counts"]["rejected"] < 110_000
    report = api.get(f"/api/v1/jobs/{job['id']}/rejects", params={"format": "csv"}).content
    assert 1000 < job["stored_rejects"] == report.count(b"\n") - 1
    assert len(report) < 4 * rude.MIB


@on_sqlite
def test_rows_that_a_filter_leaves_out_do_not_fail_an_import(api):
    rows = "anchor,positive,kind\n" + "q,p,other\n" * 110_000 + "q,p,wanted\n"
    job = api.succeeded(api.send_file(rows, where="kind=wanted"))
    assert (job["counts"]["created"], job["counts"]["rejected"]) == (1, 110_000)


def test_pages_end_early_by_their_size_and_miss_nothing(api):
    api.succeeded(api.send_file(rude.largest_pairs(3)))
    version = api.succeeded(api.post(f"{api.dataset}/versions"))["result"]["version_id"]
    for name in "abc":
        ok(record(api, search(name, [f"{n}".ljust(rude.LARGEST_TEXT, "x") for n in range(5)])))
        ok(api.post(rude.SPANS, json={"kind": "deployment", "input": "x" * 1_500_000}))

    lists = [rude.SPANS, "/api/v1/logs", f"{api.dataset}/versions/{version}/examples"]
    for path in [*lists, f"{api.dataset}/examples", f"{api.dataset}/retrieval-events"]:
        assert len(ok(api.get(path))["data"]) == 1, path
        assert len(api.everything(path)) == 3, path


@on_sqlite
def test_nothing_in_a_data_folder_that_is_open_to_all_can_be_read_by_others(new_stack):
    stack = new_stack()
    home = stack.settings["home"]
    home.mkdir(mode=0o755)
    (home / "feedline.db").touch(0o644)
    api = stack.serve().client()
    api.succeeded(api.send_file("anchor,positive\nq,p\n"))
    ok(api.get(f"{api.dataset}/search?q=p", headers={"Prefer": "wait=25"}))

    readable = {path.name for path in home.iterdir() if path.stat().st_mode & stat.S_IROTH}
    assert readable <= {"address"} and (home / "feedline.db-wal").exists()
