"""What else may be on a user's machine."""

import subprocess
import sys

from tests.support.servers import free_port
from tests.support.stack import environment

ON_OLD_SQLITE = """
import sqlite3
sqlite3.sqlite_version, sqlite3.sqlite_version_info = "3.34.1", (3, 34, 1)
from feedline.__main__ import main
main()
"""


def test_another_apps_variables_change_nothing(new_stack):
    stack, nowhere = new_stack(), f"redis://127.0.0.1:{free_port()}"
    stack.variables = {
        **{f"CELERY_BROKER_{name}": nowhere for name in ("URL", "READ_URL", "WRITE_URL")},
        "CELERY_RESULT_BACKEND": "django-db",
        "CELERY_LOADER": "shop.loader:Loader",
        "CELERY_CONFIG_MODULE": "shop.celeryconfig",
        "CELERY_WORKER_REVOKES_MAX": "many",
        "DJANGO_SETTINGS_MODULE": "shop.settings",
        "FORKED_BY_MULTIPROCESSING": "1",
        "PROMETHEUS_MULTIPROC_DIR": str(stack.folder / "absent"),
        "REMAP_SIGTERM": "SIGQUIT",
        "FLASK_DEBUG": "1",
    }
    assert stack.run("migrate").returncode == 0
    imported = stack.run("import", "-", input="anchor,positive\nq,a\n")
    assert imported.returncode == 0, imported.stderr
    assert "1 created" in imported.stdout


def test_an_old_sqlite_is_named_as_the_cause(tmp_path):
    run = [sys.executable, "-c", ON_OLD_SQLITE, "worker"]
    refusal = subprocess.run(run, env=environment(home=tmp_path), capture_output=True, text=True)
    assert refusal.returncode == 1
    assert "has SQLite 3.34.1, and Feedline needs 3.35" in refusal.stderr
