from playwright.sync_api import expect

from app.datasets.tags import MAX_TAGS_ON_PAIR
from tests.console.browser import dataset_page
from tests.support.api import ok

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
        "False negatives": "At nine",
        "Anchor equals positive": "Echo",
    }.items():
        expect(tab.region(title).get_by_role("link")).to_contain_text([example, "See 1 pair"])
    lengths = tab.region("Anchor length").get_by_role("img")
    expect(lengths).to_have_accessible_name(
        "Anchor length. 1 to 16 characters Anchors (1). 17 to 32 characters Anchors (4)"
    )

    tab.region("False negatives").get_by_role("link").first.click()
    expect(tab.rows).to_have_count(1)
    expect(tab.rows).to_contain_text("Every weekday morning")

    ok(api.delete(f"{api.dataset}/examples/{api.pairs()[-1]['id']}"))
    tab.expect_refusal(404)
    tab.open(dataset_page(api, "audit")).link("Freeze without flagged pairs").click()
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
