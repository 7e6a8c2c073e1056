from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.feedback import Span


def test_a_dataset_and_a_project_go_only_once_their_name_is_typed(tab, api):
    dataset = api.new_dataset("Billing")
    api.succeeded(api.send_file("anchor,positive\na,b\nc,d", dataset))
    ok(api.post(f"{dataset}/archive"))
    tab.open("/").button("Delete…", tab.row("Billing")).click()
    expect(tab.dialog).to_contain_text("1 dataset, 2 pairs")
    tab.keyboard.type("Bill\n")
    expect(tab.dialog.get_by_role("alert")).to_have_text("Type Billing to go on.")
    tab.keyboard.type("ing\n")
    expect(tab.main).to_contain_text("1 of 20 datasets")

    tab.button("Delete project…").click()
    tab.get_by_label("To go on").fill("default")
    tab.button("Delete project", tab.dialog).click()
    expect(tab.main).to_contain_text("No projects yet")


def test_a_person_is_erased_and_filtered_spans_are_deleted(tab, api):
    for name in ("ana", "bo", "cy"):
        Span(api, name).send(user_id=name)
    tab.open("/traces?user_id=ana").button("Erase a person…").click()
    tab.button("Find their data").click()
    tab.get_by_label("To go on").fill("ana")
    tab.submit("Erase")
    expect(tab.main).to_contain_text("No spans match")

    tab.open("/traces?user_id=bo").button("Delete…").click()
    tab.get_by_label("To go on").fill("1")
    tab.submit("Delete spans")
    expect(tab.main).to_contain_text("No spans match")
    assert [span["user_id"] for span in api.everything("/api/v1/spans")] == ["cy"]
