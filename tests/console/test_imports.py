import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select, text

from app.imports.spool import CHUNK_ROWS
from tests.console.browser import dataset_page
from tests.support.api import ok
from tests.support.servers import eventually

DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const drop = new DragEvent("drop", {dataTransfer, bubbles: true});
    document.querySelector(".drop").dispatchEvent(drop);
}"""
WAIT_FOR_THE_TEST = """
CREATE FUNCTION wait_for_the_test() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM pg_advisory_xact_lock_shared(1, CAST(NEW.checkpoint AS integer));
    RETURN NEW;
END $$;
CREATE TRIGGER held BEFORE UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION wait_for_the_test()
"""


def choose(tab, content, name="pairs.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    tab.locator("input[type=file]").set_input_files(file)


def figures(card):
    return dict(
        zip(
            *(card.locator(f".figures {part}").all_inner_texts() for part in ("dt", "dd")),
            strict=True,
        )
    )


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_dropped_file_is_mended_imported_and_taken_back(tab, api):
    content = "Titel,Text\ncafé?,open\n,no anchor\nwhen?,nine\nwhen?,nine\n".encode("cp1252")
    tab.expect_refusal(400)
    tab.open(dataset_page(api, "imports")).evaluate(DROP, ["faq.csv", list(content)])
    expect(tab.main).to_contain_text("not utf-8 text at line 2")
    expect(tab.button("Import")).to_be_disabled()

    tab.button("For Western European").click()
    expect(tab.rows.first).to_contain_text("café?")
    tab.get_by_role("combobox", name="Anchor").select_option("Titel")
    tab.get_by_role("combobox", name="Positive").select_option("Text")
    expect(tab.row("no anchor")).to_contain_text("Rejected")
    tab.reload()
    expect(tab.row("no anchor")).to_contain_text("Rejected")

    tab.get_by_label("New tags").fill("faq, march")
    tab.button("Dry run").click()
    expect(tab.main).to_contain_text("Succeeded")
    assert api.pairs() == []

    tab.button("Import").click()
    expect(tab.link("See its pairs")).to_be_visible()
    counts = {"Rows": "4", "Created": "2", "Duplicates": "1", "Rejected": "1"}
    assert figures(tab.main) == counts | {"Earlier pairs tagged": "0"}
    assert "no anchor" in tab.downloaded("Download rejects")
    assert tab.downloaded("Records to mend") == '{"Titel": "", "Text": "no anchor"}\n'
    assert {name: tag["count"] for name, tag in api.tags().items()} == {"faq": 2, "march": 2}
    eventually(lambda: tab.wait_for_timeout(20) or not api.everything(f"{api.project}/uploads"))

    tab.button("Take back").click()
    tab.submit("Take back")
    expect(tab.locator("#pair-count")).to_have_text("0 pairs")
    assert api.pairs() == []


def test_a_file_that_fails_past_its_sample_is_set_up_again(tab, api):
    rows = "".join(f"question {n},answer {n}\n" for n in range(100))
    choose(tab.open(dataset_page(api, "imports")), f'anchor,positive\n{rows}q,"open\n'.encode())
    tab.button("Import").click()
    expect(tab.main).to_contain_text("set “Double quotes: Are plain text”")
    tab.expect_refusal(400)
    tab.link("Change how it is read").click()
    expect(tab.get_by_label("From line")).to_have_value("102")
    tab.button("Double quotes: Are plain text").click()
    expect(tab.rows).to_contain_text(['"open'])
    tab.button("Import").click()
    expect(tab.locator("#pair-count")).to_have_text("101 pairs")


def test_each_doubt_is_settled_with_a_control(tab, api):
    content = (
        "Kundenfrage;Details;Lösung;score;label;Sprache\n"
        "q;more;['a', 'b'];5;7;de\nq;;['c'];1;8;de\nr;;['d'];5;9;en\n"
    )
    choose(tab.open(dataset_page(api, "imports")), content.encode())
    expect(tab.main).to_contain_text("choose “Anchor” and “Positive” below")
    tab.get_by_role("combobox", name="Anchor").select_option("Kundenfrage")
    expect(tab.main).to_contain_text("choose “Positive” below")
    tab.get_by_role("combobox", name="Positive").select_option("Lösung")
    tab.button("Cells like ['a', 'b']: Are lists").click()
    expect(tab.main).to_contain_text("top quarter")
    tab.button("Keep only rows where: score>=4").click()
    tab.button("Does not matter: label").click()
    expect(tab.rows).to_have_count(4)
    tab.get_by_role("group", name="Keep as metadata").get_by_label("Sprache").check()
    expect(tab.rows.first).to_contain_text("Sprache: de")
    tab.get_by_role("group", name="Add to the anchor").get_by_label("Details").check()
    expect(tab.rows.first).to_contain_text("more")
    tab.get_by_label("Keep only rows where").fill("score>=4\nSprache=de")
    tab.get_by_label("From line").focus()
    expect(tab.rows.last).to_contain_text("Rejected")
    tab.button("Import").click()
    expect(tab.link("See its pairs")).to_be_visible()
    stored = [(pair["anchor"], pair["positive"], pair["metadata"]) for pair in api.pairs()]
    assert stored == [("q\n\nmore", positive, {"Sprache": "de"}) for positive in "ab"]


def test_an_upload_shows_its_progress_and_can_be_cancelled(tab, api):
    tab.open(dataset_page(api, "imports"))
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
    tab.context.new_cdp_session(tab.page).send("Network.emulateNetworkConditions", slow)
    choose(tab, b"anchor,positive\n" + b"q,p\n" * 500_000)
    expect(tab.main).to_contain_text(re.compile(r"Uploading: [\d.]+ kB of 2 MB"))
    tab.button("Cancel").click()
    expect(tab.main).to_contain_text("Drop a file here")
    assert api.everything(f"{api.project}/uploads") == []


def test_a_second_press_while_the_next_page_loads_imports_nothing_more(tab, api):
    choose(tab.open(dataset_page(api, "imports")), b"anchor,positive\nq,p")
    confirm = tab.button("Import").element_handle()
    tab.route(re.compile(r"\?job="), lambda route: route.fulfill(status=204))  # so the page stays
    with tab.expect_response(re.compile(r"\?job=")):
        confirm.click()
    assert confirm.get_attribute("aria-busy") == "true"


@contextmanager
def held_before(stack, *checkpoints):
    """A step that would reach one of these waits, until the function given here lets it go."""
    with stack.db.write() as session:
        session.execute(text(WAIT_FOR_THE_TEST))
    with stack.db.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as locks:
        for checkpoint in checkpoints:
            locks.execute(select(func.pg_advisory_lock(1, checkpoint)))
        yield lambda checkpoint: locks.execute(select(func.pg_advisory_unlock(1, checkpoint)))


@pytest.mark.parametrize("database", ["postgresql"])
def test_a_job_is_followed_with_no_worker_and_through_a_cancel_a_retry_and_a_reload(
    new_stack, new_tab
):
    first, second, rows = CHUNK_ROWS, 2 * CHUNK_ROWS, 2 * CHUNK_ROWS + 1
    stack = new_stack(lease_seconds=600)
    assert stack.run("migrate").returncode == 0
    stack.start("api", "--port", stack.port, api_processes=1)
    stack.wait_until()
    api = stack.client()
    tab, other = new_tab(stack, api), new_tab(stack, api)
    content = "anchor,positive\n" + "".join(f"q{n},p{n}\n" for n in range(rows))
    choose(tab.open(dataset_page(api, "imports")), content.encode())
    tab.button("Import").click()
    expect(tab.main).to_contain_text("No worker is alive")
    expect(other.open("/jobs").main).to_contain_text("No worker is alive")

    tab.button("Cancel").click()
    expect(other.rows).to_contain_text(["Cancelled"])
    small = api.new_dataset("Small")
    ok(api.post(f"{small}/examples", json={"anchor": "hours?", "positive": "We open at nine"}))
    other.open(dataset_page(api, "playground?q=nine", small))
    expect(other.main).to_contain_text(re.compile("index is behind.*No worker is alive"))

    with held_before(stack, second, rows) as let_go:
        tab.button("Retry").click()
        stack.start("worker", "--queue", "bulk", bulk_slots=1)
        expect(tab.main).to_contain_text(f"Writing{first:,} of {rows:,} rows")
        let_go(second)
        so_far = f"{second:,} of {rows:,} rows"
        expect(tab.main).to_contain_text(re.compile(rf"{so_far} · [\d,]+ rows/s · about .* left"))
        tab.reload()
        for browser in (tab, other.open(dataset_page(api, "imports"))):
            expect(browser.main.get_by_role("region")).to_contain_text(so_far)
        let_go(rows)

    for browser in (tab, other):
        expect(browser.locator("#pair-count")).to_have_text(f"{rows:,} pairs")
    assert figures(tab.main)["Created"] == f"{rows:,}"
    assert ok(api.get(api.dataset))["ready_count"] == rows
