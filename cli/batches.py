"""Sending a batch: a file as one job, or a pipe as it fills. `annotate` and `promote` share it."""

import hashlib
import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Annotated

import typer

from cli.client import Client
from cli.following import PATIENCE_SECONDS, follow, report
from cli.pipes import BATCH_BYTES
from cli.streams import Stream
from cli.terminal import tell

BatchFile = Annotated[
    typer.FileBinaryRead,
    typer.Argument(metavar="FILE", help='JSON Lines or {"items": […]}; - follows standard input.'),
]

# Gzip, UTF-16, or one JSON document: none can be cut at its line ends.
# A log line that starts with "[info]" opens no array.
_NOT_LINES = re.compile(
    rb'\x1f\x8b|\xff\xfe|\xfe\xff|(\xef\xbb\xbf)?\s*(\[\s*(\{|\]|$)|\{\s*("items"|\n))'
)


@dataclass(frozen=True)
class BatchSender:
    client: Client
    path: str  # of the route that takes the batches
    as_json: bool
    in_order: bool = False  # a pipe's batches must not overtake each other
    once: bool = False  # an unchanged file that was sent before gives its first job

    def send(self, file: IO[bytes]) -> int:
        """Follow the work to its end and report it. Gives the exit status."""
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return self._send_whole(file, self._key_of(status) if self.once else uuid.uuid4().hex)
        opening = os.read(file.fileno(), BATCH_BYTES)
        if not _NOT_LINES.match(opening):
            stream = Stream(self.client, self.path, self.as_json, self.in_order)
            return stream.follow(opening, file.fileno())
        with tempfile.TemporaryFile() as whole:
            whole.write(opening)
            shutil.copyfileobj(file, whole)
            return self._send_whole(whole, uuid.uuid4().hex)

    def _send_whole(self, file: IO[bytes], key: str) -> int:
        def pieces() -> Iterator[bytes]:
            file.seek(0)
            yield from iter(lambda: file.read(BATCH_BYTES), b"")

        self.client.get("/healthz")  # a wrong address is told at once, and only an outage outwaited
        headers = {"Idempotency-Key": key, "Content-Length": str(file.seek(0, os.SEEK_END))}
        job = self.client.send(
            "POST", self.path, content=pieces, headers=headers, patience=PATIENCE_SECONDS
        )
        if self.once and job["finished_at"]:
            tell(
                f"This file was sent before, as job {job['id']}, so nothing changes now. "
                "With --again it is applied anew, over any newer values."
            )
        return report(self.client, follow(self.client, job), as_json=self.as_json)

    def _key_of(self, file: os.stat_result) -> str:
        sender = self.client.http.headers["Authorization"]
        identity = sender, file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns
        return hashlib.sha256(repr(identity).encode()).hexdigest()
