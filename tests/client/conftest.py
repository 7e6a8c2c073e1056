import pytest

from feedline import Client
from tests.support.proxy import Proxy


@pytest.fixture
def database():
    """The client speaks only HTTP."""
    return "sqlite"


@pytest.fixture
def proxy(stack):
    with Proxy(stack.url) as running:
        yield running


@pytest.fixture
def errors():
    """What `client` has given to `on_error`."""
    return []


@pytest.fixture
def client(proxy, api, errors, monkeypatch):
    """Of the same owner as `api`, by way of `proxy`."""
    monkeypatch.delenv("FEEDLINE_PROJECT", raising=False)
    with Client(proxy.url, api.key, on_error=errors.append, trust_env=False) as made:
        yield made
