"""The steps of docs/operating.md, taken on an install that is running."""

import re
import subprocess
from pathlib import Path

from tests.operations.walk import all_that_shows, stops
from tests.support.servers import program
from tests.support.stack import environment
from tests.support.workspace import Workspace

PAGE = (Path(__file__).parents[2] / "docs/operating.md").read_text()
BACK_UP, RESTORE = re.findall(r"```sh\n(.*?)```", PAGE.split("## Back up")[1], re.DOTALL)[:2]


def follow(recipe, stack, folder):
    """As a user whose data folder is the default one."""
    url = stack.settings.get("database_url", "")
    variables = environment(database_url=url) | {"HOME": str(folder / "user")}
    variables["PATH"] += f":{Path(program('pg_dump' if url else 'sqlite3')).parent}"
    subprocess.run(["sh", "-ec", recipe], env=variables, cwd=folder, check=True)


def test_a_restored_backup_shows_the_same_and_takes_new_work(stack, new_stack, tmp_path):
    workspace, routes = Workspace(stack.client()), list(stops(stack.runtime.settings))
    before, home = all_that_shows(workspace, routes), tmp_path / "user/.feedline"
    restored = new_stack(home=home)
    home.parent.mkdir()
    home.symlink_to(stack.settings["home"])
    follow(BACK_UP, stack, tmp_path)
    home.unlink()
    follow(RESTORE, restored, tmp_path)

    api = workspace.api
    api.base_url = restored.serve().url
    assert all_that_shows(workspace, routes) == before
    job = api.succeeded(api.send_file(b"", workspace.dataset, upload_id=workspace.ids["upload_id"]))
    assert job["counts"]["duplicates"] == 1
    assert job["id"] > workspace.ids["job_id"]
