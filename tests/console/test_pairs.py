from playwright.sync_api import expect

from tests.console.browser import dataset_page
from tests.support.api import ok


def import_numbered(api, count, **options):
    rows = "".join(f"question {n:02},answer {n:02}\n" for n in range(count))
    return api.succeeded(api.send_file(f"anchor,positive\n{rows}", **options))


def test_pairs_are_paged_searched_and_filtered(tab, api):
    import_numbered(api, 30)
    api.succeeded(api.send_file("anchor,positive\nUma AÇÃO (50%),resposta", tag="pt"))
    expect(tab.open(dataset_page(api)).main).to_contain_text("1–25 of 31")
    tab.button("Next").click()
    expect(tab.main).to_contain_text("26–31 of 31")
    tab.reload()
    tab.button("Previous").click()
    expect(tab.rows).to_have_count(25)

    tab.keyboard.press("/")
    tab.keyboard.type("ação (50%")
    expect(tab.locator("mark")).to_have_text(["AÇÃO (50%"])
    tab.get_by_label("Search the texts").fill("nowhere")
    tab.button("Clear filters").click()
    expect(tab.rows).to_have_count(25)
    tab.get_by_label("Tag", exact=True).select_option(label="pt (1)")
    expect(tab.rows).to_have_count(1)
    tab.reload()
    expect(tab.rows).to_have_count(1)


def test_a_pair_is_added_edited_and_deleted(tab, api):
    tab.open(dataset_page(api)).button("Add pair").click()
    for name, text in {
        "Anchor": "hours?",
        "Positive": "nine",
        "Negative": "no",
        "New tags": "faq",
    }.items():
        tab.get_by_label(name).fill(text)
    tab.keyboard.press("Control+Enter")
    expect(tab.row("hours?")).to_contain_text("faq")
    [pair] = api.pairs()

    tab.button(f"Edit pair {pair['id']}").click()
    tab.get_by_label("Negative").clear()
    tab.dialog.get_by_label("faq").uncheck()
    tab.submit("Save")
    assert api.pairs() == [pair | {"negative": None, "tag_ids": [], "revision": 2}]

    tab.button(f"Edit pair {pair['id']}").click()
    tab.button("Delete").click()
    tab.submit("Delete pair")
    expect(tab.main).to_contain_text("No pairs yet")


def test_a_conflict_shows_the_newer_text_and_keeps_what_was_typed(tab, api):
    import_numbered(api, 1)
    [pair] = api.pairs()
    tab.open(dataset_page(api)).button(f"Edit pair {pair['id']}").click()
    tab.get_by_label("Positive").fill("my answer")
    theirs = {"expected_revision": 1, "anchor": "their question", "positive": "their answer"}
    ok(api.put(f"{api.dataset}/examples/{pair['id']}", json=theirs))

    tab.expect_refusal(409)
    tab.button("Save").click()
    expect(tab.dialog.get_by_role("alert")).to_contain_text("their answer")
    expect(tab.get_by_label("Positive")).to_have_value("my answer")
    tab.submit("Save")
    assert [(p["anchor"], p["positive"]) for p in api.pairs()] == [("their question", "my answer")]


def test_selected_pairs_or_all_matches_are_tagged_and_deleted(tab, api):
    import_numbered(api, 30, tag="old")
    boxes = tab.open(dataset_page(api)).rows.get_by_role("checkbox")
    for at in (0, 1):
        boxes.nth(at).check()
    tab.button("Add tags").click()
    tab.get_by_label("New tags").fill("gold")
    tab.submit("Add tags")
    assert {name: tag["count"] for name, tag in api.tags().items()} == {"old": 30, "gold": 2}

    tab.get_by_label("Select this page").check()
    tab.button("Select all 30").click()
    tab.button("Remove tags").click()
    tab.dialog.get_by_label("old", exact=True).check()
    tab.submit("Remove tags")
    expect(tab.locator(".chip")).to_have_text(["gold", "gold"])
    assert api.tags()["old"]["count"] == 0

    boxes.first.check()
    tab.button("Delete").click()
    tab.submit("Delete pairs")
    expect(tab.locator("#pair-count")).to_have_text("29 pairs")

    tab.button("Tags").click()
    tab.button("Delete old").click()
    tab.submit("Delete tag")
    tab.button("Rename gold").click()
    tab.get_by_label("Name", exact=True).fill("best")
    tab.submit("Rename")
    tab.submit("Close")
    expect(tab.locator(".chip")).to_have_text(["best"])
    assert list(api.tags()) == ["best"]


def test_only_a_promoted_row_hides_the_feedback_tag(tab, api):
    review = {"judgments": [{"rank": 1, "relevant": True}]}
    item = {
        "event_id": "e",
        "query": "promoted",
        "results": [{"rank": 1, "text": "p"}],
        "review": review,
    }
    api.succeeded(api.post(f"{api.dataset}/promotions", json={"items": [item]}))
    api.succeeded(
        api.send_file("anchor,positive\npromoted,p\nimported,p", tag=["retrieval_feedback"])
    )
    ok(
        api.post(
            f"{api.dataset}/examples",
            json={"anchor": "tried", "positive": "p", "origin": "playground"},
        )
    )

    tab.open(dataset_page(api)).row("promoted").get_by_role("checkbox").check()
    tab.button("Add tags").click()
    tab.get_by_label("New tags").fill("gold")
    tab.submit("Add tags")
    tab.get_by_label("Tag", exact=True).select_option(label="retrieval_feedback (3)")
    labels = [
        "Search feedback",
        "gold",
        "Import",
        "retrieval_feedback",
        "Playground",
        "retrieval_feedback",
    ]
    expect(tab.rows.locator(".badge, .chip")).to_have_text(labels)

    tab.open(dataset_page(api, "versions")).button("Freeze a version").click()
    tab.get_by_role("group", name="Only pairs").get_by_label("retrieval_feedback (3)").check()
    tab.submit("Freeze")
    tab.link("See its pairs").click()
    expect(tab.rows.locator(".badge, .chip")).to_have_text(labels)


def test_all_matches_of_a_filter_by_ids_are_deleted_and_no_others(tab, api):
    job = import_numbered(api, 26, tag="old")
    api.succeeded(api.send_file("anchor,positive\nother,pair", tag="old"))
    tab.open(dataset_page(api, f"pairs?import_id={job['id']}&tag_id={api.tags()['old']['id']}"))
    tab.get_by_label("Select this page").check()
    tab.button("Select all 26").click()
    tab.button("Delete").click()
    tab.submit("Delete pairs")
    expect(tab.locator("#pair-count")).to_have_text("1 pair")
    assert [pair["anchor"] for pair in api.pairs()] == ["other"]


def test_an_edit_keeps_tags_that_are_newer_than_the_page(tab, api):
    tab.open(dataset_page(api))
    api.succeeded(api.send_file("anchor,positive\nhours?,nine", tag="new"))
    [pair] = api.pairs()
    tab.get_by_label("Search the texts").fill("hours")
    tab.button(f"Edit pair {pair['id']}").click()
    tab.get_by_label("Anchor").fill("your hours?")
    tab.submit("Save")
    assert api.pairs() == [pair | {"anchor": "your hours?", "revision": 2}]
    expect(tab.locator(".chip")).to_have_text(["new"])


def test_tagging_a_pair_that_was_changed_meanwhile_works_at_the_second_press(tab, api):
    import_numbered(api, 1)
    [pair] = api.pairs()
    tab.open(dataset_page(api)).rows.get_by_role("checkbox").check()
    theirs = ok(api.post(f"{api.dataset}/tags", json={"name": "theirs"}))["id"]
    change = {"expected_revision": 1, "tag_ids": [theirs]}
    ok(api.put(f"{api.dataset}/examples/{pair['id']}", json=change))
    tab.expect_refusal(409)
    tab.button("Add tags").click()
    tab.get_by_label("New tags").fill("mine")
    tab.button("Add tags", tab.dialog).click()
    expect(tab.dialog.get_by_role("alert")).to_be_visible()
    tab.submit("Add tags")
    assert {name: tag["count"] for name, tag in api.tags().items()} == {"mine": 1, "theirs": 1}
