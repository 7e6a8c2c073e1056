"""Chromium, and a signed-in tab that notes whatever should never happen in one."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import NotInstalled

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
PATIENCE_MS = 30_000


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        raise NotInstalled(f"no browser is installed: none of {', '.join(BROWSERS)} is on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


class Tab:
    """A page in a browser profile of its own. What it lacks is looked up on Playwright's `Page`."""

    def __init__(self, browser, url, **options):
        self.site = url
        self.context = browser.new_context(base_url=url, **options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.faults, self.expected_refusals = [], set()
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda box: (self.faults.append(box.type), box.accept()))
        self.context.on("request", self._requested)

    def __getattr__(self, name):
        return getattr(self.page, name)

    def sign_in(self, key):
        assert self.context.request.post("/sign-in", data={"key": key}).ok
        return self

    def open(self, path):
        self.page.goto(path)
        return self.ready()

    def ready(self):
        self.page.wait_for_selector("#page[aria-busy=false]", state="attached")
        return self

    def expect_refusal(self, *statuses):
        """Chromium logs every 4xx answer as an error, even one that the page then explains."""
        self.expected_refusals.update(statuses)

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def row(self, text):
        return self.rows.filter(has_text=text)

    @property
    def rows(self):
        return self.page.locator("tbody tr")

    @property
    def main(self):
        return self.page.get_by_role("main")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog").last

    def submit(self, name):
        """Press a dialog's button, and wait until the dialog has closed."""
        dialog = self.dialog.element_handle()
        self.button(name, self.dialog).click()
        dialog.wait_for_element_state("hidden")

    def downloaded(self, name):
        with self.page.expect_download() as started:
            self.button(name).click()
        return started.value.path().read_text()

    def _logged(self, message):
        refusal = re.match(r"Failed to load resource: .* status of (\d+)", message.text)
        if message.type == "error" and not (refusal and int(refusal[1]) in self.expected_refusals):
            self.faults.append(f"{message.text} at {message.location['url']}")

    def _requested(self, request):
        if not request.url.startswith(f"{self.site}/"):
            self.faults.append(f"a request to {request.url}")


def dataset_page(api, tab="", dataset=None):
    dataset_id = (dataset or api.dataset).rpartition("/")[2]
    return f"/projects/default/datasets/{dataset_id}/{tab}".removesuffix("/")
