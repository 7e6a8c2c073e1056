from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.receiver import WEBHOOKS, Receiver


def test_a_webhook_is_made_tested_and_deleted(tab, api):
    with Receiver(204, 500) as receiver:
        tab.expect_refusal(400)
        tab.open("/webhooks").button("New webhook").click()
        tab.get_by_label("URL").fill(receiver.url.replace("127.0.0.1", "127.1"))
        tab.get_by_label("job.cancelled").uncheck()
        tab.button("Make webhook").click()
        expect(tab.get_by_role("alert")).to_contain_text("not public")
        tab.get_by_label("URL").fill(receiver.url)
        tab.button("Make webhook").click()
        secret = tab.get_by_label("Signing secret").input_value()
        tab.button("Close").click()
        [webhook] = api.everything(WEBHOOKS)
        assert webhook["events"] == ["job.succeeded", "job.failed", "queue.completed"]

        job = api.succeeded(api.send_file("anchor,positive\nq,p\n"))
        [call] = receiver.wait_for(1)
        assert Webhook(secret).verify(call.body, call.headers)["data"]["id"] == job["id"]
        tab.get_by_role("link", name=receiver.url).click()
        tab.button("Send test event").click()
        rows = tab.locator("tbody tr")
        expect(rows).to_contain_text(["answered 500", f"Job {job['id']}"])
        tab.button("Body", rows.last).click()
        expect(tab.get_by_role("dialog")).to_contain_text(call.headers["webhook-id"])
        tab.button("Close").click()

        tab.button("Delete").click()
        tab.button("Delete webhook").click()
        expect(tab.get_by_text("No webhooks yet")).to_be_visible()
