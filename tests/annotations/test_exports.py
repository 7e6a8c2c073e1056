"""`GET /api/v1/annotations/export`."""

import csv
import gzip
import io
import json

import pyarrow.parquet
import pytest

from app.annotations.listing import ROWS_PER_READ
from tests.support.api import ok, refused
from tests.support.feedback import BATCHES, DEFINITIONS, Span, define, item, send_batch

EXPORT = "/api/v1/annotations/export"
PROMPT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Capital of Brazil?"},
]


def rows(api, format="jsonl", **options):
    content = api.get(EXPORT, params={"format": format, **options}).raise_for_status().content
    if format == "parquet":
        return pyarrow.parquet.read_table(io.BytesIO(content)).to_pylist()
    if format == "csv":
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    return [json.loads(line) for line in content.splitlines()]


def assistant(content):
    return {"role": "assistant", "content": content}


@pytest.fixture
def span(api):
    define(api)
    return Span(api).send(input=PROMPT, output=assistant("Rio"))


def test_a_full_row_has_the_annotation_and_its_spans_texts(api, span):
    when = {"occurred_at": "2024-05-01T12:00:00Z", "identity_id": "ana"}
    said = [item(2, explanation="Old", **when), item(["rude"], "t", "late", "defects")]
    send_batch(api, [*said, item("=1+1", key="note")])
    rating, pending, _ = rows(api)
    assert rating == span.ids | {
        "key": "rating",
        "parent_annotation_id": None,
        "value": 2,
        "identity_id": "ana",
        "source": "reviewer",
        "occurred_at": "2024-05-01T12:00:00.000000Z",
        "explanation": "Old",
        "input_text": "Capital of Brazil?",
        "output_text": "Rio",
    }
    assert (pending["value"], pending["input_text"]) == (["rude"], None)
    assert [row["value"] for row in rows(api, "csv")] == ["2", '["rude"]', "'=1+1"]
    assert [row["value"] for row in rows(api, "parquet")] == ["2", '["rude"]', "=1+1"]
    assert rows(api, "parquet", key="rating") == [rating]
    assert rows(api, "parquet", max=1) == []
    misspelt = api.get(EXPORT, params={"key": "ratings"})
    assert refused(misspelt) == (404, "annotation_definition_not_found")


def test_training_rows_are_as_trl_lays_them_out_from_the_latest_reviewers_correction(
    stack, api, span
):
    ok(span.annotate(answer="São Paulo", by="ana"))
    ok(span.annotate(answer="Brasília", by="bo"))
    ok(Span(stack.client(api.owner, "feedback")).annotate(answer="Buy my course", by="user"))
    assert rows(api, profile="chat") == [{"messages": [*PROMPT, assistant("Brasília")]}]
    pair = {"prompt": PROMPT, "chosen": [assistant("Brasília")], "rejected": [assistant("Rio")]}
    assert rows(api, profile="preference") == [pair]
    [as_csv], [as_parquet] = (rows(api, name, profile="preference") for name in ("csv", "parquet"))
    assert {name: json.loads(cell) for name, cell in as_csv.items()} == pair
    assert as_parquet["chosen"] == [
        assistant("Brasília") | {"tool_calls": None, "tool_call_id": None}
    ]
    for narrowed, answer in [
        ({"source": "app"}, "Buy my course"),
        ({"identity_id": "ana"}, "São Paulo"),
    ]:
        [row] = rows(api, profile="chat", **narrowed)
        assert row["messages"][-1] == assistant(answer)

    ok(span.annotate(answer=" Rio\n", by="cy"))
    assert rows(api, profile="chat") == rows(api, profile="preference") == []


def test_tool_calls_stay_in_the_prompt_and_reasoning_is_left_out(api):
    define(api, "answer")
    function = {"name": "look_up", "arguments": '{"country": "Brazil"}'}
    call = {"role": "assistant", "content": None, "reasoning": "Hm."}
    call["tool_calls"] = [{"id": "c1", "type": "function", "function": function}]
    result = {"role": "tool", "content": "Brasília", "tool_call_id": "c1"}
    span = Span(api).send(input=[*PROMPT, call, result], output="Rio")
    ok(span.annotate(answer="Brasília"))
    [row] = rows(api, profile="preference")
    parsed = {
        "id": "c1",
        "type": "function",
        "function": function | {"arguments": {"country": "Brazil"}},
    }
    assert row["prompt"][2:] == [assistant("") | {"tool_calls": [parsed]}, result]
    [row] = rows(api, "parquet", profile="preference")
    assert row["prompt"][2]["tool_calls"] == call["tool_calls"]


def test_a_span_gives_only_the_rows_that_it_can(api):
    define(api, "answer")
    Span(api, "t", "failed").send(input="Hi")
    Span(api, "t", "uncaptured").send()
    send_batch(api, [item("Hello", "t", one, "answer") for one in ("failed", "uncaptured", "late")])
    chat = {"messages": [{"role": "user", "content": "Hi"}, assistant("Hello")]}
    assert (rows(api, profile="chat"), rows(api, profile="preference")) == ([chat], [])


def test_a_span_is_one_row_however_far_apart_its_corrections_are(api, span):
    count = 2 * ROWS_PER_READ + 1
    send_batch(api, [item(str(n), key="answer", identity_id=str(n)) for n in range(count)])
    assert [row["value"] for row in rows(api)] == list(map(str, range(count)))
    assert [row["chosen"] for row in rows(api, profile="preference")] == [
        [assistant(str(count - 1))]
    ]


def test_training_rows_need_one_key_that_is_a_correction(api):
    def refusal(**options):
        return api.get(EXPORT, params={"profile": "chat", **options})

    assert refused(refusal()) == (400, "correction_key_required")
    define(api, "answer", "rating")
    ok(api.post(DEFINITIONS, json={"key": "short", "title": "Short", "type": "correction"}))
    fixes = [fix["options"] for fix in refusal().json()["fixes"]]
    assert fixes == [{"key": "answer"}, {"key": "short"}]
    assert refused(refusal(key="rating")) == (400, "correction_key_required")
    assert refused(refusal(key="nothing")) == (404, "annotation_definition_not_found")
    assert rows(api, profile="chat", key="short") == []


@pytest.mark.parametrize("format", ["jsonl", "csv", "parquet"])
def test_a_full_export_is_taken_again_as_it_was(stack, api, span, format):
    parent = ok(span.evaluate(1, "number"))["id"]
    texts = ["- a list\r\n- of two", "007", '["rude"]', "true", " Ação ", "'=x", "''-1", "'Tis"]
    said = [item(text, key="note", identity_id=text) for text in texts]
    said += [item(4.5), item("bad", key="verdict", source="app", explanation="=why")]
    said += [item(["long", "rude"], "t", "late", "defects"), item(False, key="helpful")]
    send_batch(api, [*said, item(-2, key=None, parent_annotation_id=parent, source="unknown")])
    before, file = rows(api), api.get(EXPORT, params={"format": format}).content
    ok(api.delete("/api/v1/traces/t"))
    ok(span.send(input=PROMPT, output=assistant("Rio")).evaluate(1, "number"))

    lead = stack.client(api.owner, name="lead")
    job = lead.succeeded(lead.post(BATCHES, content=file))
    assert job["counts"] == {"rows": 13, "applied": 12, "pending": 1, "rejected": 0}
    assert sorted(map(str, rows(api))) == sorted(map(str, before))


def test_an_empty_text_comes_back_from_parquet_and_is_an_unfilled_cell_in_csv(api, span):
    send_batch(api, [item("", key="note", explanation="")])
    before = rows(api)
    parquet, sheet = (api.get(EXPORT, params={"format": one}) for one in ("parquet", "csv"))
    [reject] = api.rejects(api.succeeded(api.post(BATCHES, content=sheet.content)))
    assert reject["message"].startswith("The value is empty.")
    assert api.succeeded(api.post(BATCHES, content=parquet.content))["counts"]["applied"] == 1
    assert rows(api) == before


def test_a_table_as_a_spreadsheet_saves_it_costs_only_its_bad_rows(api, span):
    table = "Trace_ID;span_id;key;value\r\nt;s;helpful;TRUE\r\nt;s;rating;\r\nt;s;defects;rude\r\n"
    for content in (table.encode("utf-16"), gzip.compress(table.encode("utf-8-sig"))):
        job = api.succeeded(api.post(BATCHES, content=content))
        assert [(one["line"], one["error"]) for one in api.rejects(job)] == [
            (3, "invalid_annotation_value")
        ]
        assert span.values() == {("helpful", None): True, ("defects", None): ["rude"]}

    misspelt = api.ended(
        api.post(BATCHES, content="trace_id,span_id,key,value,user\nt,s,rating,1,a")
    )
    assert "'user' is unknown" in misspelt["error"]["message"]
