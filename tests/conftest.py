"""Real servers for the tests. One that uses `api`, `stack` or `new_stack` runs on both stacks."""

from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.installs import PINNED, ROOT, build_wheel, install
from tests.support.servers import NotInstalled, Postgres, Redis
from tests.support.stack import Stack

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _installed(server):
    try:
        return server()
    except NotInstalled as reason:
        pytest.skip(str(reason))


@pytest.fixture(scope="session")
def postgres():
    with _installed(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with _installed(Redis) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return request.param


@pytest.fixture(scope="session")
def make_stack(request, tmp_path_factory):
    def make(database, **settings):
        settings.setdefault("webhook_hosts", "127.0.0.1")
        if database == "postgresql":
            servers = {"database_url": "postgres", "redis_url": "redis"}
            for setting, server in servers.items():
                settings.setdefault(setting, request.getfixturevalue(server).new_database())
        return Stack(tmp_path_factory.mktemp(database), **settings)

    return make


def _running_stacks(make_stack):
    stacks = {}
    with ExitStack() as running:

        def get(database, **settings):
            key = database, *sorted(settings.items())
            if key not in stacks:
                stacks[key] = running.enter_context(make_stack(database, **settings)).serve()
            return stacks[key]

        yield get


@pytest.fixture(scope="session")
def shared_stack(make_stack):
    """Gives the running stack for a database, starting it on first use."""
    yield from _running_stacks(make_stack)


@pytest.fixture(scope="module")
def module_stack(make_stack):
    """The same for settings that only one file needs. Even an idle stack takes processor time."""
    yield from _running_stacks(make_stack)


@pytest.fixture
def stack(shared_stack, database):
    """`feedline serve` with default settings. Other tests use it too, under other owners."""
    return shared_stack(database)


@pytest.fixture
def api(stack):
    """A client of a new owner."""
    with stack.client() as client:
        yield client


@pytest.fixture
def new_stack(make_stack, database):
    """Makes a stack for this test alone, with nothing running yet."""
    with ExitStack() as stacks:
        yield lambda **settings: stacks.enter_context(make_stack(database, **settings))


@pytest.fixture(scope="session")
def client_python(tmp_path_factory):
    """The interpreter of an environment that holds only `feedline-client` and what it requires."""
    wheel = build_wheel(ROOT / "client", tmp_path_factory.mktemp("client-wheel"))
    return install(tmp_path_factory.mktemp("client"), wheel, "--constraint", PINNED) / "python"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unskipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unskipped((yield), collector.config)


def _unskipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped, with --no-skips: {report.longrepr}"
    return report
