"""Arize Phoenix: datasets, spans and annotations."""

import time

from sqlalchemy import create_engine

from benchmarks.harness import timed
from benchmarks.peers.peer import Peer
from tests.support.api import ok
from tests.support.servers import free_port


class Phoenix(Peer):
    name, health = "phoenix", "/healthz"

    def arguments(self):
        return ["serve"]

    def settings(self):
        settings = {
            "TELEMETRY_ENABLED": "false",
            "ALLOW_EXTERNAL_RESOURCES": "false",
            "ALLOWED_SANDBOX_PROVIDERS": "NONE",
            "HOST": "127.0.0.1",
            "PORT": self.port,
            "GRPC_PORT": free_port(),
            "WORKING_DIR": self.folder,
            "MAX_SPANS_QUEUE_SIZE": 10_000_000,
            "SQL_DATABASE_URL": self._database(),
        }
        return {f"PHOENIX_{name}": str(value) for name, value in settings.items()}

    def import_file(self, path, rows):
        form = {
            "name": "bench",
            "input_keys[]": "anchor",
            "output_keys[]": ["positive", "negative"],
        }
        files = {"file": (path.name, path.read_bytes(), "text/csv")}
        with timed() as timing:
            ok(self.http.post("/v1/datasets/upload?sync=true", data=form, files=files))
        self.wait_for("dataset_examples", rows)
        return timing

    def wait_for(self, table, count):
        """Until the rows are stored. Asking its database slows it less than asking its API."""
        engine = create_engine(self._database().replace("postgresql:", "postgresql+psycopg:"))
        deadline = time.monotonic() + 3600
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            while db.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() < count:
                assert time.monotonic() < deadline, f"Phoenix never stored {count} {table}"
                time.sleep(0.1)
        engine.dispose()

    def _database(self):
        return self.database_url or f"sqlite:///{self.folder}/phoenix.db"
