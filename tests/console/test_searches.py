from playwright.sync_api import expect

from tests.console.browser import dataset_page
from tests.support.api import ok


def record(api, event_id, *texts):
    results = [{"rank": rank, "text": text} for rank, text in enumerate(texts, 1)]
    event = {"event_id": event_id, "query": f"query {event_id}", "results": results}
    ok(api.post(f"{api.dataset}/retrieval-events", json=event))


def texts(api):
    return [(pair["anchor"], pair["positive"], pair["negative"]) for pair in api.pairs()]


def test_searches_are_judged_and_promoted_by_keyboard(tab, api):
    record(api, "a/1?", "unjudged", "wrong", "right")
    record(api, "b", "fair")
    query = tab.open(dataset_page(api, "reviews")).region("Review").get_by_role("heading")
    tab.keyboard.type("jny")
    for key, shown in (("ArrowRight", "query b"), ("ArrowLeft", "query a/1?"), ("p", "query b")):
        tab.keyboard.press(key)
        expect(query).to_have_text(shown)
    assert texts(api) == [("query a/1?", "right", "wrong")]

    tab.keyboard.type("ys")
    expect(tab.main).to_contain_text("No searches to review")
    assert len(api.pairs()) == 1

    tab.get_by_label("State").select_option("reviewed")
    tab.button("Not relevant").click()
    tab.button("Add a missing answer").click()
    tab.keyboard.type("the passage, typed")
    tab.submit("Add")
    tab.button("Promote").click()
    expect(tab.locator("#pair-count")).to_have_text("2 pairs")
    assert texts(api)[1] == ("query b", "the passage, typed", "fair")


def test_a_review_made_meanwhile_is_shown_before_it_is_replaced(tab, api):
    record(api, "a", "first", "second")
    tab.open(dataset_page(api, "reviews"))
    theirs = {"judgments": [{"rank": 2, "relevant": True}]}
    ok(api.put(f"{api.dataset}/retrieval-events/a/review", json=theirs))
    tab.expect_refusal(409)
    tab.keyboard.type("yp")
    expect(tab.main).to_contain_text("Relevant: 2.")
    assert api.pairs() == []
    tab.keyboard.press("p")
    expect(tab.locator("#pair-count")).to_have_text("1 pair")
    assert texts(api) == [("query a", "first", None)]
