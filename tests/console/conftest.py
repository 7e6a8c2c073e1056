import pytest

from tests.console.browser import Tab, chromium
from tests.support.servers import NotInstalled


@pytest.fixture
def database():
    """The pages only call the API, so most flows need one database. A few ask for both."""
    return "sqlite"


# While it is open, Playwright runs an event loop in this thread, which other tests must not meet.
@pytest.fixture(scope="package")
def browser():
    try:
        with chromium() as launched:
            yield launched
    except NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.fixture
def new_tab(browser):
    """Every test fails if one of its tabs logged an error or asked another host for anything."""
    tabs = []

    def make(stack, api=None, **options):
        tabs.append(Tab(browser, stack.url, **options))
        return tabs[-1].sign_in(api.key) if api else tabs[-1]

    yield make
    for tab in tabs:
        tab.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []


@pytest.fixture
def tab(new_tab, stack, api):
    return new_tab(stack, api)
