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


def test_the_playground_saves_only_what_is_marked(tab, api):
    rows = "a,Refunds take five days\nb,Gift cards give no refunds or cash back\nc,We open at nine"
    api.succeeded(api.send_file(f"anchor,positive\n{rows}"))
    tab.open(dataset_page(api, "playground")).keyboard.type("refunds days")
    found = tab.main.get_by_role("listitem")
    expect(found).to_contain_text(["Refunds take five days", "Gift cards"])
    expect(found).to_have_count(2)
    expect(tab.button("Save pair")).to_be_disabled()

    for role, place in (("Positive", 1), ("Positive", 0), ("Negative", 1)):
        tab.button(role, found.nth(place)).click()
    assert len(api.pairs()) == 3
    tab.button("Save pair").click()
    expect(tab.locator("#pair-count")).to_have_text("4 pairs")
    negative = "Gift cards give no refunds or cash back"
    assert texts(api)[3] == ("refunds days", "Refunds take five days", negative)
    assert api.pairs()[3]["origin"] == "playground"


def test_unsaved_judgments_outlive_the_end_of_the_queue(tab, api):
    record(api, "a", "first")
    record(api, "b", "second")
    query = tab.open(dataset_page(api, "reviews")).region("Review").get_by_role("heading")
    tab.keyboard.press("y")
    tab.keyboard.press("ArrowRight")
    tab.keyboard.type("ns")
    expect(query).to_have_text("query a")
    assert tab.button("Relevant").get_attribute("aria-pressed") == "true"


def test_a_key_that_is_held_down_saves_one_review(tab, api):
    record(api, "a", "first")
    record(api, "b", "second")
    query = tab.open(dataset_page(api, "reviews")).region("Review").get_by_role("heading")
    tab.keyboard.down("s")
    expect(query).to_have_text("query b")
    tab.keyboard.down("s")
    tab.keyboard.type("yp")
    expect(tab.locator("#pair-count")).to_have_text("1 pair")
    assert ok(api.get(f"{api.dataset}/retrieval-events/b"))["review_revision"] == 1


def test_one_key_accepts_the_suggestion_that_is_shown(tab, api):
    def send(*signals):
        items = [dict(zip(("rank", "kind", "identity_id"), one, strict=True)) for one in signals]
        items = [{"event_id": "clicked", **one} for one in items]
        api.succeeded(api.post(f"{api.dataset}/signals", json={"items": items}))

    record(api, "quiet", "text")
    record(api, "clicked", "wrong", "right", "disputed", "unseen")
    send((1, "not_helpful", "a"), (2, "click", "a"), (2, "click", "b"))
    send((3, "helpful", "a"), (3, "not_helpful", "b"))
    tab.open(dataset_page(api, "reviews")).get_by_label("Suggestion").select_option("true")
    shown = [
        "1 not helpfulSuggested: not relevant",
        "2 clicksSuggested: relevant",
        "Users disagree",
    ]
    expect(tab.locator(".signals")).to_contain_text(shown)
    send((4, "click", "late"))

    tab.keyboard.press("a")

    expect(tab.main).to_contain_text("No unreviewed search has a suggestion")
    review = ok(api.get(f"{api.dataset}/retrieval-events/clicked"))["review"]
    assert review["judgments"] == [{"rank": 1, "relevant": False}, {"rank": 2, "relevant": True}]
    assert api.pairs() == []


def test_a_review_key_saves_reviews_under_its_name_and_cannot_promote(new_tab, stack, api):
    record(api, "a", "first")
    tab = new_tab(stack, stack.client(api.owner, "review", "ana")).open(
        dataset_page(api, "reviews")
    )
    expect(tab.button("Promote")).to_be_hidden()
    tab.button("Relevant").click()
    tab.button("Save review").click()
    expect(tab.main).to_contain_text("No searches to review")
    assert ok(api.get(f"{api.dataset}/retrieval-events/a"))["review"]["reviewer"] == "ana"
