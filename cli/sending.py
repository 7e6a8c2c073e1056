"""Sending a file, with a progress bar, and again if the server is away for a while."""

import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cli.client import Client, Json
from cli.following import PATIENCE_SECONDS, progress_bar
from cli.terminal import CommandFailed, printable

PIECE = 1 << 20


@dataclass(frozen=True)
class LocalFile:
    name: str
    content: IO[bytes]
    size: int

    def send(self, client: Client, path: str, options: Json) -> Json:
        """POST its first `size` bytes."""
        headers = {"Content-Length": str(self.size), "Idempotency-Key": uuid.uuid4().hex}
        with progress_bar() as show:

            def pieces() -> Iterator[bytes]:
                sent = self.content.seek(0)
                while sent < self.size:
                    show(f"Sending {self.name}", sent / self.size, f"{sent / 1e6:,.0f} MB")
                    if not (piece := self.content.read(min(PIECE, self.size - sent))):
                        raise CommandFailed("The file shrank while it was sent. Send it again.")
                    sent += len(piece)
                    yield piece

            return client.send(
                "POST",
                path,
                params=options | {"filename": options.get("filename") or self.name[:255]},
                content=pieces,
                headers=headers,
                patience=PATIENCE_SECONDS,
            )


@contextmanager
def open_file(path: Path) -> Iterator[LocalFile]:
    """`-` is standard input. It is copied first, like any pipe, so that it can be sent twice."""
    is_input = str(path) == "-"
    with ExitStack() as files:
        content: IO[bytes] = sys.stdin.buffer if is_input else files.enter_context(path.open("rb"))
        if is_input or not content.seekable():
            pipe, content = content, files.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, content, PIECE)
        name = "standard input" if is_input else printable(path.name)
        yield LocalFile(name, content, content.seek(0, os.SEEK_END))
