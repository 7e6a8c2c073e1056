from playwright.sync_api import expect

from app.datasets.tags import MAX_TAGS_ON_PAIR
from tests.audits.findings import RESET, audit, findings
from tests.console.browser import dataset_page
from tests.support.api import ok
from tests.support.curating import change
from tests.versions.frozen import add, freeze

ROWS = """anchor,positive,negative
HOW do I get a refund,Open the order and choose Refund,
How do I get a refund?,Open the order and choose Refund.,
When do you open?,At nine,
When do you open?,Every weekday morning,At nine
Echo,Echo,
"""


def test_a_report_leads_to_the_flagged_pairs_and_to_a_version_without_them(tab, api):
    api.succeeded(api.send_file(ROWS))
    tab.open(dataset_page(api, "audit")).button("Run an audit").click()
    expect(tab.region("Totals").locator("dd")).to_have_text(["5", "2", "3"])
    for title, example in {
        "Near duplicates": "HOW do I get a refund",
        "False negatives": "Its negative is the positive of pair",
        "Anchor equals positive": "Echo",
    }.items():
        expect(tab.region(title).get_by_role("link")).to_contain_text([example, "See 1 pair"])
    lengths = tab.region("Anchor length").get_by_role("img")
    expect(lengths).to_have_accessible_name(
        "Anchor length. 1 to 16 characters Anchors (1). 17 to 32 characters Anchors (4)"
    )

    tab.region("False negatives").get_by_role("link").last.click()
    expect(tab.rows).to_have_count(1)
    expect(tab.rows).to_contain_text("Every weekday morning")

    ok(api.delete(f"{api.dataset}/examples/{api.pairs()[-1]['id']}"))
    tab.open(dataset_page(api, "audit")).link("Freeze without flagged pairs").click()
    expect(tab.dialog.get_by_role("status")).to_have_text("The version will hold 2 pairs.")
    tab.submit("Freeze")
    expect(tab.main.get_by_role("region")).to_contain_text(["2 pairs"])


def test_a_pair_with_no_room_for_a_tag_is_reported_and_can_be_given_room(tab, api):
    names = [f"tag {n:02}" for n in range(MAX_TAGS_ON_PAIR)]
    api.succeeded(api.send_file("anchor,positive\nEcho,Echo", tag=names))
    [pair] = api.pairs()
    tab.open(dataset_page(api, "audit")).button("Run an audit").click()
    notice = tab.locator(".notice", has_text="no room")
    expect(notice).to_contain_text("1 flagged pair had no room for another tag")

    tab.button(f"Pair {pair['id']}", notice).click()
    tab.dialog.get_by_label("tag 00").uncheck()
    tab.submit("Save")
    tab.button("Audit again").click()
    expect(notice).to_have_count(0)
    assert api.tags()["audit:anchor_equals_positive"]["count"] == 1


def test_findings_are_settled_by_key_each_beside_its_twin(tab, api):
    revised = RESET.replace("choose", "pick")
    add(api, [(f"Question {n}?", text) for n in range(4) for text in (RESET, revised)])
    audit(api)
    pairs = api.pairs()

    def press_on(place, key):
        expect(tab.region(f"Pair {pairs[place]['id']}")).to_contain_text("flagged")
        tab.wait_for_timeout(450)  # an earlier press counts as meant for the finding before
        tab.keyboard.press(key)

    tab.open(dataset_page(api, "audit")).link("Review findings").click()
    expect(tab.locator("mark")).to_have_text(["choose", "pick"])
    press_on(0, "n")
    press_on(2, "b")
    tab.keyboard.press("b")
    press_on(4, "k")
    expect(tab.dialog).to_contain_text(f"Delete pair {pairs[5]['id']}?")
    tab.submit("Delete pair")

    expect(tab.region(f"Pair {pairs[6]['id']}")).to_be_visible()
    ok(change(api, pairs[6], metadata={"seen": True}))
    tab.expect_refusal(409)
    press_on(6, "b")
    expect(tab.locator("#toasts")).to_contain_text("nothing was done")
    assert [one["example_id"] for one in findings(api)] == [pairs[0]["id"], pairs[6]["id"]]
    assert [p["id"] for p in api.pairs()] == [p["id"] for p in pairs[:5] + pairs[6:]]


def test_a_version_says_what_would_flatter_its_scores_and_what_changed(tab, api):
    tab.open(dataset_page(api, "versions")).button("Freeze a version").click()
    expect(tab.dialog.get_by_role("status")).to_contain_text("nothing to freeze")
    expect(tab.button("Freeze", tab.dialog)).to_be_disabled()

    add(api, [(f"question {n}", "one answer") for n in range(20)])
    earlier = freeze(api).rpartition("/")[2]
    add(api, [("a new question", "one answer")])
    freeze(api, name="April", eval_fraction=0.5)
    card = tab.open(dataset_page(api, "versions")).region("April")
    expect(card).to_contain_text("The answer is also in train")
    card.get_by_label("Profile").select_option("beir")
    expect(card.get_by_text("This version has no corpus")).to_be_visible()
    tab.link(f"Compare with version {earlier}").click()
    expect(tab.main).to_contain_text("1 pair added and 0 removed.")
    expect(tab.rows).to_contain_text(["a new question"])


def test_passages_are_imported_from_the_corpus_page(tab, api):
    tab.open(dataset_page(api, "corpus")).link("Import passages").click()
    file = {"name": "help.csv", "mimeType": "text/csv", "buffer": b"url,body\n/a,Five days.\n"}
    tab.locator("input[type=file]").set_input_files(file)
    expect(tab.get_by_label("Its rows are")).to_have_value("corpus")
    tab.get_by_role("combobox", name="Passage", exact=True).select_option("body")
    expect(tab.main).to_contain_text("The rows as they would be stored")
    tab.button("Import").click()
    tab.button("Take back").click()
    expect(tab.dialog).to_contain_text("It deletes 1 passage of the corpus.")
    tab.submit("Cancel")
    tab.link("See the corpus").click()
    expect(tab.rows).to_contain_text(["Five days."])
