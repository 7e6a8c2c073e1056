"""The steps of docs/operating.md, taken on an install that is running."""

import subprocess

from tests.operations.walk import all_that_shows, stops
from tests.support.servers import program
from tests.support.workspace import Workspace


def run(name, *arguments):
    subprocess.run([program(name), *arguments], check=True)


def test_a_restored_backup_shows_the_same_and_takes_new_work(stack, new_stack, tmp_path):
    workspace, routes = Workspace(stack.client()), list(stops(stack.runtime.settings))
    before, restored = all_that_shows(workspace, routes), new_stack()
    old, new = stack.settings["home"], restored.settings["home"]
    new.mkdir()
    if url := stack.settings.get("database_url"):
        dump, empty = tmp_path / "feedline.dump", restored.settings["database_url"]
        run("pg_dump", "--format=custom", "--file", dump, url)
        run("pg_restore", "--no-owner", "--single-transaction", "--dbname", empty, dump)
    else:
        run("sqlite3", old / "feedline.db", f"VACUUM INTO '{new / 'feedline.db'}'")
    run("cp", "-a", old / "files", new)

    api = workspace.api
    api.base_url = restored.serve().url
    assert all_that_shows(workspace, routes) == before
    job = api.succeeded(api.send_file(b"", workspace.dataset, upload_id=workspace.ids["upload_id"]))
    assert job["counts"]["duplicates"] == 1
    assert job["id"] > workspace.ids["job_id"]
