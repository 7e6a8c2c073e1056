from playwright.sync_api import expect

from tests.console.browser import dataset_page
from tests.support.api import ok


def test_projects_and_datasets_are_made_renamed_and_archived(tab, api):
    expect(tab.open("/").main).to_contain_text("No projects yet")
    tab.button("New project").first.click()
    tab.keyboard.type("default\n")
    expect(tab.main).to_contain_text("1 of 20 datasets")

    tab.expect_refusal(409)
    tab.button("New dataset").click()
    tab.keyboard.type("DEFAULT\n")
    expect(tab.dialog.get_by_role("alert")).to_be_visible()
    tab.get_by_label("Name", exact=True).fill("Billing")
    tab.submit("Create dataset")
    expect(tab.main).to_contain_text("2 of 20 datasets")

    tab.button("Rename", tab.row("Billing")).click()
    tab.keyboard.type("Refunds\n")
    tab.button("Archive", tab.row("Refunds")).click()
    expect(tab.row("Refunds")).to_contain_text("Archived")
    stored = ok(api.get(f"{api.project}/datasets"))["data"][1]
    assert stored["name"] == "Refunds" and stored["archived_at"]

    tab.link("Refunds").click()
    expect(tab.main).to_contain_text("No pairs yet")
    expect(tab.button("Add pair")).to_be_hidden()


def test_a_dataset_shows_its_count_and_origins(tab, api):
    api.succeeded(api.send_file("anchor,positive\na,b\nc,d"))
    ok(api.post(f"{api.dataset}/examples", json={"anchor": "e", "positive": "f"}))
    cells = tab.open("/").row("Default").get_by_role("cell")
    expect(cells.nth(1)).to_have_text("3")
    expect(cells.nth(2).locator(".badge")).to_have_text(["Import 2", "Manual 1"])


def test_a_read_key_is_offered_no_changes(stack, api, new_tab):
    api.succeeded(api.send_file("anchor,positive\nquestion,answer"))
    tab = new_tab(stack, stack.client(api.owner, "read"))
    expect(tab.open("/").main.get_by_role("button")).to_have_count(0)
    expect(tab.open(dataset_page(api)).main.get_by_role("button")).to_have_count(1)
    tab.main.get_by_role("button").click()
    expect(tab.dialog).to_contain_text("answer")
    expect(tab.dialog.get_by_role("textbox")).to_have_count(0)


def test_the_theme_follows_the_system_until_it_is_chosen(stack, api, new_tab):
    tab = new_tab(stack, api, color_scheme="dark")
    body = tab.open("/").locator("body")
    expect(body).to_have_css("background-color", "rgb(15, 19, 22)")
    tab.button("Light or dark").click()
    tab.open("/jobs")
    expect(body).to_have_css("background-color", "rgb(247, 248, 249)")


def test_a_version_is_frozen_by_tags_and_downloaded(tab, api):
    rows = 'anchor,positive,tags\nkept,a,faq\ndoubtful,b,"faq,draft"\nuntagged,c,'
    api.succeeded(api.send_file(rows, tags_column="tags"))
    tab.open(dataset_page(api, "versions")).button("Freeze a version").click()
    tab.get_by_label("Name").fill("v1")
    tab.get_by_role("group", name="Only pairs").get_by_label("faq (2)").check()
    tab.get_by_role("group", name="Leave out").get_by_label("draft (1)").check()
    tab.submit("Freeze")

    expect(tab.region("v1")).to_contain_text("1 pair")
    assert tab.downloaded("Download") == '{"anchor":"kept","positive":"a"}\n'
    tab.get_by_label("Profile").select_option("triplets")
    expect(tab.region("v1")).to_contain_text("0 rows, 1 left out")
    expect(tab.button("Download")).to_be_disabled()

    tab.link("See its pairs").click()
    expect(tab.rows).to_contain_text(["kept"])
    tab.button("Delete v1").click()
    tab.button("Delete version").click()
    expect(tab.main).to_contain_text("No versions yet")
