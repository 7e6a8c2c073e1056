import os
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.stack import FEEDLINE, environment

PROCFILE = Path(__file__).parents[2] / "Procfile"


@pytest.mark.parametrize("database", ["postgresql"])
def test_the_procfile_runs_on_a_platforms_own_variables(new_stack):
    commands = dict(line.split(": ", 1) for line in PROCFILE.read_text().splitlines())
    stack = new_stack()
    platform = environment(home=stack.settings["home"], host="127.0.0.1") | {
        "DATABASE_URL": stack.settings["database_url"].replace("postgresql:", "postgres:"),
        "REDIS_URL": stack.settings["redis_url"],
        "PORT": str(stack.port),
        "PATH": f"{Path(FEEDLINE).parent}:{os.environ['PATH']}",
    }
    subprocess.run(commands["release"], shell=True, env=platform, check=True)
    for role in ("web", "worker"):
        stack.processes.append(psutil.Popen(commands[role], shell=True, env=platform))
    stack.wait_until(lambda ready: ready.is_success)

    api = stack.client()
    assert api.succeeded(api.send_file("anchor,positive\nq,a\n"))["counts"]["created"] == 1
    api.close()
    for process in stack.processes:
        process.terminate()
    assert [process.wait() for process in stack.processes] == [0, 0]
