from playwright.sync_api import expect

from tests.console.browser import dataset_page
from tests.console.test_imports import choose
from tests.imports.test_sources import faq
from tests.support.api import ok
from tests.support.curating import change, import_pairs, save


def test_a_sync_shows_what_it_removes_before_it_does(tab, api):
    api.succeeded(api.send_file(faq(range(14)), source="help"))
    choose(tab.open(dataset_page(api, "imports")), faq([0, 1, 99]).encode())
    tab.get_by_label("Source", exact=True).fill("help")
    tab.button("Import").click()
    expect(tab.dialog).to_contain_text("Remove 12 pairs of help?")
    expect(tab.dialog).to_contain_text("Check that it is the whole source")
    expect(tab.dialog.locator("tbody tr")).to_have_count(12)
    assert len(api.pairs()) == 14

    tab.button("Remove and import").click()
    tab.link("See its pairs").click()
    expect(tab.rows).to_have_count(3)
    expect(tab.get_by_label("Source", exact=True)).to_have_value("help")


def test_taking_an_import_back_says_what_goes_and_is_offered_once(tab, api):
    import_pairs(api, "a")
    job = import_pairs(api, "abc")
    tab.open(dataset_page(api, f"imports?job={job['id']}")).button("Take back").click()
    expect(tab.dialog).to_contain_text("deletes 2 pairs, and keeps 1")
    tab.submit("Take back")
    expect(tab.region(f"Job {job['id']}")).to_contain_text("Taken back")
    expect(tab.rows.first).to_contain_text("Taken back")
    expect(tab.button("Take back")).to_have_count(0)


def test_a_pair_shows_its_id_suppliers_and_metadata_which_keeps_its_types(tab, api):
    job = import_pairs(api, "qx")
    about = {"doc": 7, "lang": "en", "note": "two\nlines", "old": True}
    pair = ok(save(api, "q", metadata=about))
    tab.open(dataset_page(api)).link("lang: en").click()
    expect(tab.rows).to_have_count(1)
    expect(tab.rows.get_by_role("cell", name=str(pair["id"]), exact=True)).to_be_visible()

    tab.button(f"Edit pair {pair['id']}").click()
    expect(tab.dialog).to_contain_text(f"A personImport {job['id']}")
    tab.get_by_label("Value", exact=True).first.fill("8")
    tab.button("Remove old").click()
    tab.button("Add metadata").click()
    tab.keyboard.type("url")
    tab.get_by_label("Value", exact=True).last.fill("/help")
    tab.submit("Save")
    assert api.pairs()[0]["metadata"] == {
        "doc": 8,
        "lang": "en",
        "note": "two\nlines",
        "url": "/help",
    }


def test_a_delete_of_other_pairs_than_were_seen_deletes_nothing(tab, api):
    import_pairs(api, map("q{}".format, range(26)))
    tab.expect_refusal(409)
    tab.open(dataset_page(api)).get_by_label("Select this page").check()
    tab.button("Select all 26").click()
    tab.button("Delete").click()
    import_pairs(api, ["late"])
    tab.submit("Delete pairs")
    expect(tab.locator("#toasts")).to_contain_text("27 pairs match, not 26")
    expect(tab.main).to_contain_text("1–25 of 27")

    for at in range(3):
        tab.rows.get_by_role("checkbox").nth(at).check()
    ok(change(api, api.pairs()[1], positive="edited"))
    tab.button("Delete").click()
    tab.submit("Delete pairs")
    expect(tab.locator("#toasts")).to_contain_text("nothing was changed")
    assert len(api.pairs()) == 27
