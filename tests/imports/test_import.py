import hashlib

import pytest

from tests.imports.files import H, counts, json_lines, numbered_csv, pair_count, texts
from tests.support.api import ok, refused

TAGGED = 'anchor,positive,tags\nq1,p1,"a, B"\nq2,p2,b\nq1,p1,c\n,p,\n'
WAIT = {"Prefer": "wait=30"}


def tag_counts(api):
    return {name: tag["count"] for name, tag in api.tags().items()}


def names(count, prefix="t"):
    return [f"{prefix}{n}" for n in range(count)]


def test_a_file_is_stored_tagged_and_accounted_for(api):
    job = api.succeeded(api.send_file(TAGGED, tag="all", tags_column="tags"))
    assert job["counts"] == counts(created=2, duplicates=1, rejected=1)
    assert job["progress"] == {"phase": "writing", "done": 4, "total": 4, "fraction": 1}
    assert tag_counts(api) == {"all": 2, "a": 1, "B": 2, "c": 1}
    assert {(pair["origin"], pair["import_id"]) for pair in api.pairs()} == {("import", job["id"])}


def test_the_result_says_how_the_file_was_read(api):
    content = b"FAQ\nid;Pergunta;Resposta\n1;q;p\n"
    sent = api.post(f"{api.dataset}/imports", files={"file": ("perguntas.csv", content)})
    assert sent.status_code == 202
    result = api.succeeded(sent)["result"]
    assert (result["format"], result["delimiter"], result["header_line"]) == ("csv", ";", 2)
    assert (result["mapping"]["anchor"], result["mapping"]["positive"]) == ("Pergunta", "Resposta")
    assert result["filename"] == "perguntas.csv"
    assert result["sha256"] == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("media_type", ["application/x-www-form-urlencoded", "application/json"])
def test_the_body_is_the_file_whatever_its_type(api, media_type):
    headers = {"Content-Type": media_type}
    api.succeeded(api.post(f"{api.dataset}/imports", content=H + "a=b&c,%20", headers=headers))
    assert texts(api.pairs()) == [("a=b&c", "%20")]


def test_importing_again_creates_nothing_and_tags_each_earlier_pair_once(api):
    content = numbered_csv(9000) + "q0,p0\n"
    assert api.succeeded(api.send_file(content))["counts"] == counts(9000, duplicates=1)
    assert api.succeeded(api.send_file(content))["counts"] == counts(duplicates=9001)
    again = api.succeeded(api.send_file(content, tag=["x", "X", "y"]))
    assert again["counts"] == counts(duplicates=9001, tagged=9000)
    assert tag_counts(api) == {"x": 9000, "y": 9000}


def test_a_dataset_lists_only_its_own_imports(api):
    jobs = [api.succeeded(api.send_file(H + "q,p")) for _ in range(2)]
    api.succeeded(api.send_file(H + "q,p", api.new_dataset("other")))
    assert api.everything(f"{api.dataset}/imports", limit=1) == jobs[::-1]


def test_a_project_with_no_room_for_the_tags_fails_the_job_before_it_writes(api):
    def tagged(tags):
        return json_lines(*({"q": f"q {tag}", "a": "p", "tags": [tag]} for tag in tags))

    api.succeeded(api.send_file(tagged(names(250)), tags_column="tags"))
    for count in (7, 300):
        for dry_run in (True, False):
            content = tagged(names(count, "new"))
            job = api.ended(api.send_file(content, tags_column="tags", dry_run=dry_run))
            assert job["error"]["error"] == "tag_limit_reached"
    assert (pair_count(api), len(api.tags())) == (250, 250)


def test_a_pair_with_no_room_for_a_tag_is_a_rejected_row(api):
    api.succeeded(api.send_file(H + "full,p", tag=names(32)))
    content = json_lines(
        {"q": "full", "a": "p"}, {"q": "q", "a": "p"}, {"q": "r", "a": "p", "tags": names(32, "u")}
    )
    job = api.succeeded(api.send_file(content, tag="more", tags_column="tags"))
    assert job["counts"] == counts(created=1, rejected=2)
    assert [(reject["line"], reject["error"]) for reject in api.rejects(job)] == [
        (1, "tag_limit_reached"),
        (3, "tag_limit_reached"),
    ]
    assert set(api.tags()) == {*names(32), "more"}


def test_the_fail_policy_lists_every_bad_row_and_writes_nothing(api):
    content = H + ",first\n" + numbered_csv(9000).removeprefix(H) + "last,\n"
    job = api.ended(api.send_file(content, invalid_row_policy="fail", tag="x"))
    retried = api.ended(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    for ended in (job, retried):
        assert (ended["error"]["error"], ended["counts"]) == ("invalid_rows", counts(rejected=2))
    assert [reject["line"] for reject in api.rejects(job)] == [2, 9003]
    assert (api.pairs(), api.tags()) == ([], {})


def test_the_fail_policy_covers_a_full_pair_and_a_retry_writes_once_there_is_room(api):
    api.succeeded(api.send_file(H + "full,p", tag=names(32)))
    job = api.ended(api.send_file(H + "q,p\nfull,p", invalid_row_policy="fail", tag="more"))
    assert (job["error"]["error"], pair_count(api)) == ("invalid_rows", 1)
    ok(api.delete(f"{api.dataset}/examples/{api.pairs()[0]['id']}"))
    job = api.succeeded(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    assert (job["counts"], api.rejects(job)) == (counts(created=2), [])


def test_a_dry_run_gives_the_counts_and_rejects_of_the_import_and_writes_nothing(api):
    api.succeeded(api.send_file(H + "q0,p\nq1,p", tag=names(31)))
    before = api.pairs(), api.tags()
    # Each pair comes back in a later chunk, with another tag.
    rows = (
        f"q{n % 8500},p,round {n // 8500}\n" if n % 999 != 5 else ",p,\n" for n in range(17_500)
    )
    content = "anchor,positive,tags\n" + "".join(rows)
    dry = api.succeeded(api.send_file(content, tags_column="tags", dry_run=True))
    assert (api.pairs(), api.tags()) == before
    real = api.succeeded(api.send_file(content, tags_column="tags"))
    assert dry["counts"] == real["counts"] == counts(8498, 8980, rejected=22, tagged=2)
    assert api.rejects(dry) == api.rejects(real)
    assert dry["result"] == real["result"] | {"dry_run": True}


def test_a_waiting_client_gets_the_job_or_its_error(api):
    path = f"{api.dataset}/imports"
    assert ok(api.post(path, content=H + "q,p", headers=WAIT), 200)["counts"] == counts(1)
    assert refused(api.post(path, content="x,y\n1,2", headers=WAIT)) == (400, "mapping_required")


def test_an_archived_dataset_refuses_a_file_but_still_answers_a_repeat(api):
    def send(key):
        return api.post(
            f"{api.dataset}/imports", content=H + "q,p", headers={"Idempotency-Key": key}
        )

    job = api.succeeded(send("first"))
    ok(api.post(f"{api.dataset}/archive"))
    assert refused(send("second")) == (409, "dataset_archived")
    assert ok(send("first"))["id"] == job["id"]


def test_a_dataset_archived_while_the_file_arrives_refuses_it(api):
    def body():
        yield numbered_csv(10).encode() + b"\n" * 20_000_000  # more than the sockets hold
        ok(api.post(f"{api.dataset}/archive"))

    assert refused(api.send_file(body())) == (409, "dataset_archived")
    assert api.everything(f"{api.dataset}/imports") == []


@pytest.mark.parametrize(
    "options", [{"tag": " "}, {"tag": names(33)}, {"tags": "x"}, {"filename": "\0"}]
)
def test_a_bad_option_is_refused_before_there_is_a_job(api, options):
    assert refused(api.send_file(H + "q,p", **options)) == (400, "invalid_request")


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_full_export_imports_again_to_the_same_texts_and_tags(api, format):
    def contents(dataset):
        by_id = {tag["id"]: name for name, tag in api.tags(dataset).items()}
        pairs = api.pairs(dataset)
        return texts(pairs), [{by_id[tag] for tag in pair["tag_ids"]} for pair in pairs]

    records = [
        {"q": "=ação?", "a": 'two\n"lines" \u2028 😀', "neg": "007", "tags": ["a, b", "É"]},
        {"q": "null", "a": "1.10"},
    ]
    api.succeeded(api.send_file(json_lines(*records), tags_column="tags"))
    version = api.succeeded(api.post(f"{api.dataset}/versions", json={}))["result"]["version_id"]
    wanted = {"profile": "full", "format": format}
    export = api.get(f"{api.dataset}/versions/{version}/export", params=wanted).content
    project = ok(api.post("/api/v1/projects", json={"slug": "copy"}))
    copy = f"/api/v1/projects/{api.owner}/copy/datasets/{project['default_dataset_id']}"
    assert api.succeeded(api.send_file(export, copy, tags_column="tags"))["counts"] == counts(2)
    assert contents(copy) == contents(api.dataset)
    assert contents(copy)[1] == [{"a, b", "É"}, set()]
