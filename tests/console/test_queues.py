import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.feedback import QUEUES, Span, define, item, send_batch


@pytest.fixture
def spans(api):
    define(api, "rating", "verdict", "answer")
    made = [Span(api, "t", name).send(input=f"{name}?", output="No idea.") for name in "ABC"]
    send_batch(
        api, [item(rating, "t", name) for name, rating in zip("ABC", (1, 5, 2), strict=True)]
    )
    return made


def ready_for(tab, question):
    expect(tab.region("Input")).to_contain_text(question)
    expect(tab.button("Done")).to_be_enabled()


def test_a_lead_fills_a_queue_and_invites_a_reviewer_who_works_it_by_keyboard(
    tab, new_tab, stack, api, spans
):
    tab.open("/traces?key=rating&max=2").button("Add to a queue").click()
    tab.dialog.get_by_label("Name").fill("Bad calls")
    for question in ("Verdict", "Answer"):
        tab.dialog.get_by_role("checkbox", name=question).check()
    tab.dialog.get_by_label("Reviewers for each item").fill("2")
    tab.button("Add spans").click()
    tab.wait_for_url(re.compile(r"/queues/\d+$"))
    queue_page = tab.url
    tab.open("/keys").button("New key").click()
    tab.dialog.get_by_label("Name").fill("ana")
    tab.button("Make key").click()

    ana = new_tab(stack)
    ana.goto(tab.get_by_label("Sign-in link").input_value())
    ana.link("Queues").click()
    ana.link("Review").click()
    ready_for(ana, "C?")
    ana.keyboard.type("2eSo: d, s and 1.")
    ana.keyboard.press("Control+Enter")
    ready_for(ana, "A?")
    ana.keyboard.type("s")
    expect(ana.main).to_contain_text("Nothing is left for you")
    said = {("verdict", "ana"): "bad", ("answer", "ana"): "So: d, s and 1.", ("rating", None): 2}
    assert spans[2].values() == said

    tab.open(f"{queue_page}/review")
    ready_for(tab, "C?")
    expect(tab.main).not_to_contain_text("So: d")
    tab.keyboard.type("1d")
    ready_for(tab, "A?")
    expect(tab.open(queue_page).row("Verdict").first).to_contain_text("0 of 1")
    tab.get_by_label("Agreement").select_option("true")
    expect(tab.link("A")).to_have_count(0)
    expect(tab.link("C")).to_be_visible()
    expect(tab.row("C?")).to_contain_text("Verdict: disputed")
    tab.button("Download").click()
    tab.get_by_label("Content").select_option(label="Preference pairs, from “Answer”")
    with tab.expect_download() as started:
        tab.button("Download", tab.dialog).click()
    assert json.loads(started.value.path().read_text())["chosen"][0]["content"] == "So: d, s and 1."


def test_a_press_meant_for_one_item_does_not_finish_the_next(tab, api, spans):
    queue = f"{QUEUES}/{ok(api.post(QUEUES, json={'display_name': 'Q'}))['_id']}"
    ok(api.post(f"{queue}/items", json={"items": [span.ids for span in spans]}))
    tab.clock.install()
    tab.open(f"/queues/{queue.rpartition('/')[2]}/review")
    ready_for(tab, "A?")
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 60)
    tab.keyboard.type("dd")
    expect(tab.region("Input")).to_contain_text("B?")
    tab.keyboard.type("d")
    tab.clock.resume()
    ready_for(tab, "B?")
    assert ok(api.get(f"{queue}/progress"))["done"] == 1
