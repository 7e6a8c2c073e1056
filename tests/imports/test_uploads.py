import pytest

from tests.imports.files import H, counts, numbered_csv, pair_count, texts
from tests.support.api import ok, refused


@pytest.fixture
def uploads(api):
    return f"{api.dataset.partition('/datasets')[0]}/uploads"


@pytest.fixture
def preview(api, uploads):
    def ask(content, **options):
        upload = ok(api.post(uploads, content=content), 201)
        return api.post(f"{uploads}/{upload['id']}/preview", params=options)

    return ask


def test_a_preview_shows_rows_as_the_import_stores_or_rejects_them(api, uploads, preview):
    content = 'id;query;pos;neg;tags\n1; cafe\u0301 ;"a\r\nb";n;x\n2;q;same;same;\n3;r;p;;\n'
    options = {"tag": "all", "tags_column": "tags"}
    shown = ok(preview(content, **options))
    [upload] = api.everything(uploads)
    job = api.succeeded(api.send_file(None, upload_id=upload["id"], **options))
    first, bad, last = shown["rows"]
    assert texts([first, last]) == texts(api.pairs()) == [("café", "a\nb", "n"), ("r", "p")]
    assert (first["tags"], last["tags"]) == (["all", "x"], ["all"])
    assert api.rejects(job)[0].items() <= bad.items()
    for name in ("format", "delimiter", "columns", "mapping", "ignored_columns"):
        assert shown[name] == job["result"][name]


def test_a_preview_reads_only_the_start(api, preview):
    shown = ok(preview(numbered_csv(200_000).encode() + b"\xff"))
    assert texts(shown["rows"]) == [(f"q{n}", f"p{n}") for n in range(20)]
    assert shown["fraction_read"] < 0.05
    assert pair_count(api) == 0


@pytest.mark.parametrize(
    ("content", "line"), [("title,body\nq,p\n", 2), ('{"title": "q", "body": "p"}\n', 1)]
)
def test_without_a_mapping_a_preview_still_has_columns_and_raw_rows(preview, content, line):
    shown = ok(preview(content))
    assert (shown["columns"], shown["mapping"], shown["rows"]) == (["title", "body"], None, [])
    assert shown["raw_rows"] == [{"line": line, "cells": ["q", "p"]}]
    assert shown["error"]["error"] == "mapping_required"
    assert texts(ok(preview(content, anchor="title", positive="body"))["rows"]) == [("q", "p")]


def test_a_preview_fails_as_the_import_would(api, preview):
    content = H.encode() + b"caf\xe9,p"
    answer = preview(content)
    assert answer.status_code == 400
    assert answer.json() == api.ended(api.send_file(content))["error"]


def test_an_upload_and_its_preview_are_found_again(api, uploads):
    sent = ok(api.post(uploads, files={"file": ("ação.csv", b"x,y\nq,p\n")}), 201)
    path = f"{uploads}/{sent['id']}"
    shown = ok(api.post(f"{path}/preview", params={"anchor": "x", "positive": "y", "tag": "t"}))
    [found] = api.everything(uploads)
    assert found == ok(api.get(path))
    assert (found["filename"], found["size"]) == ("ação.csv", 8)
    assert ok(api.post(f"{path}/preview", params=found["options"])) == shown


def test_an_import_outlives_its_upload(api, stack, uploads):
    upload = ok(api.post(uploads, content=H + "q,p\n,p", params={"filename": "a.csv"}))
    job = api.ended(api.send_file(None, upload_id=upload["id"], invalid_row_policy="fail"))
    assert job["result"]["filename"] == "a.csv"
    files = set(stack.runtime.storage.folder.glob("uploads/*"))
    ok(api.delete(f"{uploads}/{upload['id']}"), 204)
    assert len(files - set(stack.runtime.storage.folder.glob("uploads/*"))) == 1
    assert api.everything(uploads) == []
    assert refused(api.send_file(None, upload_id=upload["id"])) == (404, "not_found")
    assert api.ended(api.post(f"/api/v1/jobs/{job['id']}/retry"))["counts"] == counts(rejected=1)


def test_an_upload_belongs_to_its_project(api, stack, uploads):
    upload = ok(api.post(uploads, content=H + "q,p"))
    stranger = stack.client()
    assert refused(stranger.send_file(None, upload_id=upload["id"])) == (404, "not_found")
    theirs = f"{stranger.project}/uploads/{upload['id']}"
    assert refused(stranger.post(f"{theirs}/preview")) == (404, "not_found")
    assert refused(stranger.delete(theirs)) == (404, "not_found")


def test_a_body_beside_an_upload_is_refused(api, uploads):
    upload = ok(api.post(uploads, content=H + "q,p"))
    assert refused(api.send_file(H + "r,p", upload_id=upload["id"])) == (400, "invalid_request")


def test_a_keyed_repeat_gives_the_first_job_even_once_the_upload_is_gone(api, uploads):
    upload = ok(api.post(uploads, content=H + "q,p"))

    def send(key, **options):
        params = {"upload_id": upload["id"], **options}
        return api.post(f"{api.dataset}/imports", params=params, headers={"Idempotency-Key": key})

    first = ok(send("k"))
    ok(api.delete(f"{uploads}/{upload['id']}"))
    assert ok(send("k"))["id"] == first["id"]
    assert refused(send("k", tag="t")) == (409, "idempotency_conflict")
    assert refused(send("new")) == (404, "not_found")
