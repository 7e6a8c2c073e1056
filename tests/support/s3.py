"""A real S3 server on loopback: SeaweedFS."""

import json
import signal
import tempfile
from pathlib import Path

import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.servers import Server, eventually, free_port, program


class S3(Server):
    stop_signal = signal.SIGKILL

    def __init__(self):
        self._program = program("weed")
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="feedline-s3-")), free_port()
        self.url = "s3://feedline/files"
        # With all of these given, a client looks nowhere else for its server or its credentials.
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "feedline",
            "AWS_SECRET_ACCESS_KEY": "only-for-tests",
        }

    def start(self):
        keys = {"accessKey": "feedline", "secretKey": "only-for-tests"}
        user = {"name": "feedline", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (self.folder / "users.json").write_text(json.dumps({"identities": [user]}))
        options = {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 32,
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.config": "users.json",
            "s3.port.iceberg": 0,
        }
        for part in ("master", "volume", "filer", "s3"):
            options |= {f"{part}.port": free_port(), f"{part}.port.grpc": free_port()}
        options["s3.port"] = self.port
        flags = (f"-{name}={value}" for name, value in options.items())
        self._spawn(self._program, "server", "-s3", *flags, cwd=self.folder)

    def wait_until_ready(self):
        """The first write also makes the bucket."""
        config = {name.lower(): value for name, value in self.environment.items()}
        client = {"allow_http": bool(config.pop("aws_allow_http"))}
        store = S3Store(
            "feedline", config=config, client_options=client, retry_config={"max_retries": 0}
        )
        eventually(lambda: obstore.put(store, "ready", b"." * 4096), ignoring=(BaseError, OSError))
