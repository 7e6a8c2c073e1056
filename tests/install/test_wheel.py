"""Feedline as a user gets it: from its wheel, in an environment that holds nothing else."""

import json
import os
import subprocess
from zipfile import ZipFile

import httpx
import openpyxl
import psutil
import pytest

from tests.support.api import ok
from tests.support.installs import PINNED, ROOT, build_wheel, floors, install, project
from tests.support.stack import environment

SERVER = ["app", "cli", "tasks", "workers"]
SPAN = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "chat", "startTimeUnixNano": "1"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(ROOT, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def pinned(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("pinned"), wheel, "--constraint", PINNED)


@pytest.fixture(scope="module")
def lowest(wheel, tmp_path_factory):
    wanted = project()["dependencies"] + project()["optional-dependencies"]["parquet"]
    return install(tmp_path_factory.mktemp("lowest"), wheel, *floors(wanted))


def test_the_wheel_installs_one_name_and_every_file(wheel):
    with ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    tracked = subprocess.check_output(["git", "ls-files", *SERVER], cwd=ROOT, text=True).split()
    assert {name.partition("/")[0] for name in names} == {"feedline"}
    assert {f"feedline/_server/{name}" for name in tracked if (ROOT / name).exists()} <= names


def test_a_users_own_packages_import_beside_it(pinned, tmp_path):
    for name in SERVER:
        (tmp_path / name).mkdir()  # with no __init__.py, so any installed package would win
        (tmp_path / name / "mine.py").touch()
    imports = "import feedline, " + ", ".join(f"{name}.mine" for name in SERVER)
    subprocess.run([pinned / "python", "-c", imports], cwd=tmp_path, check=True)


@pytest.mark.parametrize("versions", ["pinned", "lowest"])
def test_it_works_in_the_folder_of_another_project(versions, new_stack, request):
    stack = new_stack(api_processes=1, bulk_slots=1, feedback_slots=1)
    stack.command = [request.getfixturevalue(versions) / "feedline"]
    stack.variables = {"PYTHONPATH": "."}
    for name in SERVER:
        (stack.folder / f"{name}.py").write_text("raise SystemExit('This is not Feedline.')")
    (stack.folder / "pairs.csv").write_text("anchor,positive\nrefunds?,Within 30 days.\n")
    workbook = openpyxl.Workbook()
    for row in [("anchor", "positive"), ("refunds??", "Within 30 days!")]:
        workbook.active.append(row)
    workbook.save(stack.folder / "pairs.xlsx")

    def feedline(*arguments):
        done = stack.run(*arguments)
        assert done.returncode == 0, done.stderr + stack.log.read_text()[-4000:]
        return done.stdout

    stack.serve()
    feedline("import", "pairs.csv", "pairs.xlsx")
    feedline("audit")
    feedline("export", "train.jsonl", "--profile", "pairs")
    exported = map(json.loads, (stack.folder / "train.jsonl").read_text().splitlines())
    assert [row["anchor"] for row in exported] == ["refunds?", "refunds??"]
    if versions == "lowest":  # which alone has the extra
        feedline("export", "train.parquet", "--profile", "pairs")
        assert "2 duplicates" in feedline("import", "train.parquet")

    # Between them, these use each library that the commands did not.
    api = stack.client()
    api.succeeded(api.send_file("anchor,positive\nq,Refunds take a week.\n"))
    hits = ok(api.get(f"{api.dataset}/search?q=refund", headers={"Prefer": "wait=20"}))
    assert [hit["text"] for hit in hits["data"]] == ["Refunds take a week."]
    ok(api.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": [SPAN]}]}]}))
    assert ok(api.get(f"/api/v1/traces/{SPAN['traceId']}/spans/{SPAN['spanId']}"))["name"] == "chat"
    assert "feedline_workers" in api.get("/metrics").text
    for page in ("/", "/docs", "/docs/swagger/swagger_bundle.js", "/openapi.json"):
        answer = httpx.get(stack.url + page, follow_redirects=True, trust_env=False)
        assert answer.status_code == 200, page
    assert "Traceback" not in stack.log.read_text()


@pytest.mark.parametrize("database", ["postgresql"])
def test_the_procfile_runs_on_a_platforms_own_variables(pinned, new_stack):
    commands = dict(line.split(": ", 1) for line in (ROOT / "Procfile").read_text().splitlines())
    stack = new_stack()
    platform = environment(home=stack.settings["home"], host="127.0.0.1") | {
        "DATABASE_URL": stack.settings["database_url"].replace("postgresql:", "postgres:"),
        "REDIS_URL": stack.settings["redis_url"],
        "PORT": str(stack.port),
        "PATH": f"{pinned}:{os.defpath}",
    }
    shell = {"shell": True, "env": platform, "cwd": ROOT}
    subprocess.run(commands["release"], check=True, **shell)
    for role in ("web", "worker"):
        stack.processes.append(psutil.Popen(commands[role], **shell))
    stack.wait_until(lambda ready: ready.is_success)

    api = stack.client()
    assert api.succeeded(api.send_file("anchor,positive\nq,a\n"))["counts"]["created"] == 1
    api.close()
    for process in stack.processes:
        process.terminate()
    assert [process.wait() for process in stack.processes] == [0, 0]
