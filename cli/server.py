"""Starting Feedline's processes: the API under gunicorn, the workers, or both."""

import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial

import psutil
import structlog
from sqlalchemy.exc import DBAPIError

from app.accounts.service import find_caller
from app.console.sessions import sign_in_link
from app.core.logs import configure_logs
from app.core.settings import Settings
from app.db.engine import Database, process_name
from app.http.server import HttpServer
from app.jobs.broker import certificate_fault
from app.jobs.claims import expired_workers
from app.jobs.models import Queue
from app.web import create_app
from cli.install import (
    load_settings,
    open_database,
    require_own_storage,
    set_up_local_owner,
    wait_for_database,
)
from cli.local import advertise, key_file
from cli.terminal import CommandFailed, say
from tasks.registry import COMPANIONS, load_handlers
from workers.cleanup import keep_clean
from workers.supervisor import Role, fork, supervise
from workers.worker import run_worker

log = structlog.get_logger()


def serve(host: str, port: int) -> None:
    settings = _prepare(migrate=True, local_owner=True)
    with _listen(host, port) as listener, advertise(_url_of(listener)):
        roles = _api(settings, listener) | _workers(settings, Queue)
        _greet(_url_of(listener), settings)
        supervise(roles, _patrol(settings))


def api(host: str, port: int) -> None:
    settings = _prepare()
    with _listen(host, port) as listener:
        log.info("listening", url=_url_of(listener))
        supervise(_api(settings, listener))


def worker(queues: Iterable[str]) -> None:
    settings = _prepare()
    roles = _workers(settings, [Queue(name) for name in queues] or Queue)
    log.info("working", roles=list(roles))
    supervise(roles, _patrol(settings))


@contextmanager
def private_server() -> Iterator[str]:
    """Everything that `serve` runs, on a free port, for one client command."""
    settings = _prepare(local_owner=True, private=True)
    settings = settings.model_copy(
        update={"api_processes": 1, "bulk_slots": 1, "feedback_slots": 1}
    )

    def run() -> None:
        os.setsid()  # Ctrl-C is for the command, which then stops this in good order
        supervise(roles, _patrol(settings))

    with _listen("127.0.0.1", 0) as listener:
        roles = _api(settings, listener) | _workers(settings, Queue)
        server = fork(run)
        try:
            yield _url_of(listener)
        finally:
            server.terminate()
            server.join()


def _prepare(
    *, migrate: bool = False, local_owner: bool = False, private: bool = False
) -> Settings:
    """A private server is quiet, and does not keep its command waiting for a database."""
    settings = load_settings()
    configure_logs("warning" if private else settings.log_level)

    def check_install() -> None:
        with open_database(settings, migrate=migrate) as db:
            require_own_storage(settings, db)
            if local_owner:
                set_up_local_owner(db)

    if private:
        check_install()
    else:
        wait_for_database(check_install)
    return settings


def _api(settings: Settings, listener: socket.socket) -> dict[str, Role]:
    return {"api": HttpServer(create_app(settings), settings, listener).run}


def _workers(settings: Settings, queues: Iterable[Queue]) -> dict[str, Role]:
    if fault := certificate_fault(settings):
        raise CommandFailed(
            f"The certificate of Redis is not trusted ({fault.rstrip('.')}). Check the host in "
            "FEEDLINE_REDIS_URL, or set FEEDLINE_REDIS_CA_FILE to the certificate of its CA. "
            "FEEDLINE_REDIS_VERIFY=false accepts any certificate."
        )
    load_handlers()
    workers = {f"{queue} worker": partial(run_worker, settings, queue) for queue in queues}
    companions = {role: partial(loop, settings) for role, loop in COMPANIONS.items()}
    return {**workers, **companions, "clean-up": partial(keep_clean, settings)}


def _patrol(settings: Settings) -> Callable[[], None]:
    """A frozen worker may hold SQLite's write lock, and only its death frees that."""
    if settings.database_url:
        return lambda: None
    db = Database(settings)
    os.register_at_fork(before=db.close)

    def kill_frozen_workers() -> None:
        with suppress(DBAPIError, psutil.NoSuchProcess), db.read() as session:
            if expired := expired_workers(session):
                for process in psutil.Process().children(recursive=True):
                    if process_name(process.pid) in expired:
                        log.warning("worker lost its lease; killing it", pid=process.pid)
                        process.kill()

    return kill_frozen_workers


def _console_link(url: str, settings: Settings) -> str:
    """It signs the local owner in, once."""
    with suppress(DBAPIError), closing(Database(settings)) as db, db.write() as session:
        if caller := find_caller(session, key_file().read_text().strip()):
            return sign_in_link(session, caller, url)
    return url


def _greet(url: str, settings: Settings) -> None:
    data = "PostgreSQL" if settings.database_url else settings.home
    for line in (
        f"Feedline is at {url}, with its data in {data}.",
        "",
        f"  Open the console  {_console_link(url, settings)}",
        "  Import a file     feedline import FILE",
        f"  Read the API      {url}/docs",
        f"  Your API key      {key_file()}",
        "",
    ):
        say(line)


def _listen(host: str, port: int) -> socket.socket:
    """Bound before any fork: a taken port is told at once, and a restart refuses no client."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise CommandFailed(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --port or --host."
        ) from None


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
