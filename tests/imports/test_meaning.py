"""No file is silently misread, and a refusal's own advice leads to the right pairs."""

import csv
import datetime
import io
import json

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from app.jobs.models import Job
from cli.main import feedline
from tests.imports.files import H, Read, json_lines, parquet_file, refusal, texts, xlsx_file
from tests.imports.layouts import CASES, QP, SQUAD, follow
from tests.support.api import ok

MANY = "".join(f"q{n},p{n},\n" for n in range(3000))


@pytest.fixture
def database():
    """Reading is the same on both."""
    return "sqlite"


def settle(case, send):
    """Sends the file, and follows the advice of each refusal. Gives the last job."""
    options = dict(case.options or {})
    job = send(options)
    assert (job["error"] and job["error"]["error"]) == case.refused
    for _ in range(3):
        if job["error"] and job["error"].get("fixes"):
            assert job["counts"]["rows"] == 0
            options |= follow(job["error"], case.chosen)
            job = send(options)
    assert job["status"] == ("failed" if case.pairs is None else "succeeded")
    return job


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_file_ends_with_the_right_pairs_over_http_and_by_the_command(api, stack, tmp_path, case):
    job = settle(case, lambda options: api.ended(api.send_file(case.content, **options)))
    assert texts(api.pairs()) == (case.pairs or [])
    assert tuple(reject["error"] for reject in api.rejects(job)) == case.rejects

    path = tmp_path / "file"
    path.write_bytes(case.content.encode() if isinstance(case.content, str) else case.content)

    def command(options):
        flags = [
            "--no-header" if one is False else f"--{name.replace('_', '-')}={one}"
            for name, value in options.items()
            for one in (value if isinstance(value, list) else [value])
        ]
        variables = {"FEEDLINE_URL": stack.url, "FEEDLINE_API_KEY": api.key}
        done = CliRunner().invoke(feedline, ["import", str(path), "--json", *flags], env=variables)
        return json.loads(done.stdout)

    counts = settle(case, command)["counts"]
    found = counts["created"], counts["duplicates"], counts["rejected"]
    assert found == (0, len(case.pairs or []), len(case.rejects))


@pytest.mark.parametrize(
    ("last", "fix"),
    [
        ("q,p,1\nq,x,0", {"label": "label"}),
        ("q,\"['a', 'b']\",", {"lists": "parse"}),
    ],
)
def test_a_doubt_late_in_a_file_fails_it_and_can_be_previewed_there(api, last, fix):
    content = "query,passage,label\n" + MANY + last
    error = api.ended(api.send_file(content))["error"]
    assert (error["fixes"][0]["options"], api.pairs()) == (fix, [])
    upload = ok(api.post(f"{api.project}/uploads", content=content), 201)
    preview = f"{api.project}/uploads/{upload['id']}/preview"
    assert ok(api.post(preview))["error"] is None
    there = {"from_line": error["details"][0]["line"]}
    assert ok(api.post(preview, params=there))["error"] == error
    assert ok(api.post(preview, params=there | fix))["rows"][0]["line"] == there["from_line"]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["score>=4"], "ac"),
        (["score < 4,5"], "bc"),
        (["score=4"], "c"),
        (["lang=EN", "score>0"], "ab"),
        (["lang!=en"], "cd"),
        (["day>2024-01-31"], "b"),
        (["topics=x"], "ab"),
        (["topics!=x"], "cd"),
        (["live=true"], "ac"),
    ],
)
def test_where_keeps_the_rows_for_which_it_holds(where, kept):
    columns = {
        "a": "abcd",
        "score": [5, "0.5", 4.0, None],
        "lang": ["en", "en", "de", None],
        "day": ["2024-01-02", "2024-02-01", None, ""],
        "topics": [["x"], ["y", "x"], [], ["y"]],
        "live": [True, False, 1, 0],
    }
    rows = (
        dict(zip(columns, row, strict=True), q="q") for row in zip(*columns.values(), strict=True)
    )
    read = Read(json_lines(*rows), where=where, ignore=["score", "live"])
    assert "".join(positive for _, positive in read.pairs) == kept
    assert {error for _, error in read.errors} == {"not_relevant"}


def test_a_filter_on_one_column_does_not_settle_another():
    content = "query,passage,lang,label\nq,p,en,1\nq,x,en,0"
    assert "'label'" in refusal(content, where=["lang=en"]).cause


def test_rows_before_a_late_label_are_not_taken_for_matches():
    unjudged = [{"query": f"q{n}", "pos": "p"} for n in range(1500)]
    read = Read(json_lines(*unjudged, {"query": "q", "pos": "p", "label": 1}), label="label")
    assert (read.pairs, len(read.rejects)) == (QP, 1500)


def test_ignoring_a_column_takes_its_role_away():
    content = "question,answer,context,hard_negatives\nq,a,p,n"
    assert Read(content, ignore=["answer", "hard_negatives"]).pairs == QP


def test_metadata_comes_from_columns_and_from_objects():
    record = {"q": "q", "a": "p", "id": 7, "url": "", "meta": {"lang": "de", "old": None}}
    content = json_lines(record, record | {"meta": {"list": [1]}})
    read = Read(content, metadata_column=["id", "url", "meta"])
    assert (read.metadata, read.errors) == ([{"id": 7, "lang": "de"}], [(2, "invalid_metadata")])
    for table in (
        xlsx_file(Data=[["q", "a", "id"], ["q", "p", 7]]),
        parquet_file({"q": ["q"], "a": ["p"], "id": [{"id": 7}]}),
    ):
        assert json.dumps(Read(table, metadata_column=["id"]).metadata) == '[{"id": 7}]'


@pytest.mark.parametrize("limit", [400, 500, 700, 1200, 100_000])
def test_a_document_reads_the_same_whole_or_in_pieces(limit):
    document = json.dumps(SQUAD | {"data": SQUAD["data"] * 5, "last": 1})
    read = Read(document, {"max_record_bytes": limit}, format="json")
    assert read.pairs == [("q1", "c1"), ("q2", "c2"), ("q3", "c2")] * 5
    assert read.lines == list(range(1, 16))


@pytest.mark.parametrize(
    "late", [{"negative": "n"}, {"label": 0}, {"kind": "irrelevant"}, {"is_impossible": True}]
)
def test_a_field_after_the_records_of_a_huge_object_is_not_missed(late):
    document = json.dumps({"qas": [{"q": "q", "a": "p"}] * 200, "errors": 0, **late})
    error = refusal(document, {"max_record_bytes": 1000}, format="json")
    assert (error.code, f"{next(iter(late))!r} comes after" in error.message) == ("too_large", True)


@pytest.mark.parametrize("limit", [400, 100_000])
def test_a_record_under_an_id_that_lacks_its_anchor_is_rejected(limit):
    records = {f"id{n}": {"question": "q", "answer": "p"} for n in range(9)}
    records |= {"typo": {"questoin": "q", "answer": "x"}, "info": {"version": 1}}
    read = Read(json.dumps(records), {"max_record_bytes": limit}, format="json")
    assert (read.pairs, read.errors) == (QP * 9, [(10, "empty_text")])


def test_columns_under_row_numbers_are_paired_by_number():
    def read(answers):
        table = {"question": {"1": "q1", "2": "q2"}, "answer": answers}
        return Read(json.dumps(table), pairing="position")

    assert read({"2": "p2", "1": "p1"}).pairs == [("q1", "p1"), ("q2", "p2")]
    assert read({"1": "p1", "3": "p3"}).errors == [(1, "unequal_lists")]


PLAIN = [{"q": f"q{n}", "a": "p", "neg": []} for n in range(1100)]
REVIEWS = [{"label": label, "on": datetime.date(2024, 1, 1)} for label in (1, 0)]
DOUBTS = {
    "late parallel lists": (json_lines(*PLAIN, {"q": ["r", "s"], "a": ["t", "u"]}), "equally long"),
    "late ids": (json_lines(*PLAIN, {"q": "q", "a": "p", "neg": [4, 9]}), "holds ids"),
    "a list after a space": ("query,pos\nq,\" ['a', 'b']\"", "spell a list"),
    "a name twice": (json_lines(["q", "pos", "neg", "neg"], ["q", "p", "m", "n"]), "'neg' twice"),
    "verdicts around the records": (
        json_lines({"labels": [1, 0], "items": [{"q": "q", "a": "p"}, {"q": "q", "a": "x"}]}),
        "'labels'",
    ),
    "a verdict beside a date": (
        parquet_file({"q": ["q", "q"], "a": ["p", "x"], "review": REVIEWS}),
        "'review.label'",
    ),
}


@pytest.mark.parametrize(("content", "said"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_is_noticed_wherever_it_stands(content, said):
    assert said in refusal(content).cause


@pytest.mark.parametrize("where", ["label<>0", "rank<=NUMBER", "score>"])
def test_only_numbers_and_dates_have_an_order(where):
    with pytest.raises(ValueError, match="takes a number"):
        Read(H + "q,p", where=[where])


def test_a_small_record_cannot_multiply_into_a_huge_import(api):
    passages = {side: [f"{side} {n}" for n in range(100)] for side in ("pos", "neg")}
    content = json_lines({"query": "q" * 10_000, **passages})
    [reject] = api.rejects(api.succeeded(api.send_file(content)))
    assert (reject["error"], "bytes of pairs" in reject["cause"]) == ("too_many_pairs", True)
    assert len(Read(content, **reject["fixes"][0]["options"]).pairs) == 1600

    shared = json.dumps({"context": "c" * 2000, "qas": [{"question": "q"}] * 30})
    read = Read(shared, {"max_record_bytes": 10_000})
    assert (len(read.pairs), {error for _, error in read.errors}) == (20, {"too_many_pairs"})


def test_rejects_are_downloaded_whole_mended_and_imported(api):
    long = "word " * 100 + "end"
    job = api.succeeded(api.send_file(f"Frage,Antwort,id\nq,p,1\n,{long},2\nr,one, two,3"))
    rejects = f"/api/v1/jobs/{job['id']}/rejects"
    report = api.get(rejects, params={"format": "csv"}).content.decode("utf-8-sig")
    assert long in next(csv.DictReader(io.StringIO(report)))["excerpt"]

    records = api.get(rejects, params={"format": "jsonl"}).text
    unmended = api.succeeded(api.send_file(records))
    assert (unmended["counts"]["rejected"], texts(api.pairs())) == (2, QP)
    api.succeeded(api.send_file(records.replace('"Frage": ""', '"Frage": "s"')))
    assert texts(api.pairs()) == [*QP, ("s", long)]


@pytest.mark.parametrize("change", ["mapping", "rejects"])
def test_a_half_written_import_does_not_skip_to_a_row_that_is_another_now(api, stack, change):
    """As an earlier version left it: without the negatives, or with a row rejected."""
    job = api.succeeded(api.send_file("query,pos,hard_neg\nq,p,n\nr,s,t"))
    with stack.db.write() as session:
        result, counts = job["result"], job["counts"]
        if change == "mapping":
            result["mapping"]["negative"] = []
        else:
            counts["rejected"] = 1
        stopped = {"status": "cancelled", "checkpoint": 1, "result": result, "counts": counts}
        key = stack.runtime.storage.save("inputs", [b"query,pos,hard_neg\nq,p,n\nr,s,t"]).key
        session.execute(update(Job).filter_by(id=job["id"]).values(input_key=key, **stopped))
    retried = api.ended(api.post(f"/api/v1/jobs/{job['id']}/retry"))
    assert retried["error"]["error"] == "read_differently"


@pytest.mark.parametrize("head", [H + "q,", '{"anchor": "q", "positive": "'])
def test_the_record_limit_counts_bytes(head):
    content = head + "語" * 400 + '"}' * head.startswith("{")
    assert refusal(content, {"max_record_bytes": 1000}).code == "record_too_large"
    assert len(Read(content.encode("utf-16"), {"max_record_bytes": 1300}).pairs) == 1
