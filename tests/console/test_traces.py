from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.feedback import Span, define, item, send_batch

CALL = {"id": "c", "function": {"name": "track", "arguments": '{"parcel": 7}'}}
TURNS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where is my parcel?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "Porto"},
]
ANSWER = {"role": "assistant", "content": "In Porto.", "reasoning_content": "The tool knows."}


def send_calls(api):
    Span(api, "t1", "s").send(name="parcel", input=TURNS, output=ANSWER, model="m", user_id="ana")
    Span(api, "t2", "s").send("deployment", name="refund", input="Refund?", error="Timed out")
    Span(api, "t3", "s").send("deployment", name="hello", input="Hi", output="Hello", model="m")


def names(tab):
    return expect(tab.rows.locator(".name"))


def test_a_chat_shows_its_turns_with_calls_and_reasoning_apart(tab, api):
    send_calls(api)
    expect(tab.open("/traces").row("Where is my parcel?")).to_contain_text("In Porto.")
    tab.get_by_text("Where is my parcel?").click()  # anywhere in its row
    turns = ["SystemBe brief.", "UserWhere is my parcel?", 'track{"parcel": 7}', "Tool resultPorto"]
    expect(tab.region("Input").locator(".message")).to_contain_text(turns)
    expect(tab.region("Output").get_by_text("In Porto.")).to_be_visible()
    expect(tab.get_by_text("The tool knows.")).to_be_hidden()
    tab.get_by_text("Reasoning").click()
    expect(tab.get_by_text("The tool knows.")).to_be_visible()
    tab.link("ana").click()
    names(tab).to_have_text(["parcel"])


def test_filters_narrow_the_list_and_outlive_a_reload(tab, api):
    send_calls(api)
    tab.open("/traces").get_by_label("Search").fill("BRIEF")
    names(tab).to_have_text(["parcel"])
    tab.get_by_label("Search").fill("")
    tab.button("More filters").click()
    tab.get_by_label("Model").fill("m")
    tab.get_by_label("Received from").fill("2020-01-01T00:00")
    tab.submit("Apply")
    names(tab).to_have_text(["hello", "parcel"])
    tab.reload()
    names(tab).to_have_text(["hello", "parcel"])
    tab.button("Model: m").click()
    names(tab).to_have_count(3)
    tab.open("/logs").get_by_label("Status").select_option("error")
    expect(tab.rows).to_contain_text(["Timed out"])
    names(tab).to_have_text(["refund"])


def test_a_chart_leads_to_its_spans_and_keeps_its_colours(tab, api):
    send_calls(api)
    define(api, "verdict")
    earlier = {"occurred_at": (datetime.now(UTC) - timedelta(days=20)).isoformat()}
    values = [item("bad", "t1", key="verdict"), item("bad", "t2", key="verdict", **earlier)]
    values += [item("good", "t3", key="verdict", identity_id=who, **earlier) for who in "abc"]
    send_batch(api, values)

    def colour_of_bad(count):
        return tab.link(f"bad {count}").locator("i").get_attribute("style")

    tab.open("/annotations")
    colour = colour_of_bad(2)
    tab.get_by_label("Period").select_option("7")
    assert colour_of_bad(1) == colour
    expect(tab.rows).to_have_count(1)
    tab.open("/annotations").link("bad 2").click()
    names(tab).to_have_text(["refund", "parcel"])
    tab.open("/annotations").locator(".column a[href*=bad]").first.click()
    names(tab).to_have_text(["refund"])


def test_a_wrong_project_is_shown_until_it_is_dismissed(tab, api):
    def attribute(key, value):
        return {"attributes": [{"key": key, "value": {"stringValue": value}}]}

    span = {"traceId": "a" * 32, "spanId": "b" * 16} | attribute("feedline.kind", "retrieval")
    group = {"resource": attribute("feedline.project", "shoq"), "scopeSpans": [{"spans": [span]}]}
    ok(api.post("/v1/traces", json={"resourceSpans": [group]}))
    expect(tab.open("/traces").main).to_contain_text("feedline.project 'shoq'")
    tab.button("Dismiss").click()
    expect(tab.main).not_to_contain_text("shoq")
