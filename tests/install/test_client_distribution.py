import subprocess

from tests.support.installs import ROOT, project

SHOW = """
import importlib, importlib.metadata, importlib.util, pkgutil
import feedline_client

for module in pkgutil.walk_packages(feedline_client.__path__, "feedline_client."):
    importlib.import_module(module.name)
client = importlib.metadata.distribution("feedline-client")
print(sorted({file.parts[0] for file in client.files if "dist-info" not in file.parts[0]}))
print(list(client.entry_points), importlib.util.find_spec("feedline_client.__main__"))
"""


def test_it_imports_with_httpx_alone_and_owns_one_name(client_python):
    shown = subprocess.check_output([client_python, "-I", "-c", SHOW], text=True)
    assert shown.splitlines() == ["['feedline_client']", "[] None"]


def test_it_keeps_in_step_with_the_server():
    server, client = project(), project(ROOT / "client")
    assert client["version"] == server["version"]
    assert client["requires-python"] == server["requires-python"]
    assert client["dependencies"] == [one for one in server["dependencies"] if "httpx" in one]
