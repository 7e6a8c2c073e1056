"""Label Studio: importing pairs as tasks, and reading them."""

import csv
import json
import secrets
from urllib.parse import urlsplit

from benchmarks.generator import COLUMNS
from benchmarks.harness import timed
from benchmarks.peers.peer import Peer
from tests.support.api import ok

_VIEW = """<View>
  <Text name="anchor" value="$anchor"/><Text name="positive" value="$positive"/>
  <Choices name="relevant" toName="anchor"><Choice value="yes"/><Choice value="no"/></Choices>
</View>"""


class LabelStudio(Peer):
    name, health = "label-studio", "/health"

    def __init__(self, bench):
        super().__init__(bench)
        self._token = secrets.token_hex(20)
        self.http.headers["Authorization"] = f"Token {self._token}"

    def arguments(self):
        return [
            *("start", "--no-browser", "--internal-host", "127.0.0.1", "--port", self.port),
            *("--data-dir", self.folder, "--log-level", "ERROR", "--enable-legacy-api-token"),
            *("--username", "bench@example.com", "--password", secrets.token_hex()),
            *("--user-token", self._token),
        ]

    def settings(self):
        settings = {
            "COLLECT_ANALYTICS": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "LATEST_VERSION_CHECK": "false",
            "FEATURE_FLAGS_OFFLINE": "true",
            "DATA_UPLOAD_MAX_MEMORY_SIZE": str(1 << 32),
        }
        if self.database_url:
            url = urlsplit(self.database_url)
            parts = {
                "USER": url.username,
                "NAME": url.path[1:],
                "HOST": url.hostname,
                "PORT": url.port,
            }
            settings |= {f"POSTGRE_{name}": str(value) for name, value in parts.items()}
            settings["DJANGO_DB"] = "postgresql"
        return settings

    def import_file(self, path, rows, *, as_json):
        """The time to import a CSV file into a new project, as it is or as a JSON body."""
        project = {"title": "bench", "label_config": _VIEW}
        self._project = ok(self.http.post("/api/projects", json=project))["id"]
        if as_json:
            with path.open(encoding="utf-8", newline="") as file:
                body = json.dumps(list(csv.DictReader(file)), ensure_ascii=False).encode()
            sent = {"content": body, "headers": {"Content-Type": "application/json"}}
        else:
            sent = {"files": {"file": (path.name, path.read_bytes())}}
        with timed() as timing:
            ok(self.http.post(f"/api/projects/{self._project}/import", **sent))
        assert self.page()["total"] == rows
        return timing

    def page(self, **more):
        asked = {"project": self._project, "page": 1, "page_size": 25, **more}
        return ok(self.http.get("/api/tasks", params=asked))

    def search(self, text):
        test = {"operator": "contains", "type": "String", "value": text}
        items = [{"filter": f"filter:tasks:data.{column}", **test} for column in COLUMNS]
        return self.page(query=json.dumps({"filters": {"conjunction": "or", "items": items}}))
