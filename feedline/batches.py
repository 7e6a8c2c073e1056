"""Sending a batch of annotations, searches or promotions as one job."""

import os
from contextlib import ExitStack
from typing import cast

from .connection import Connection
from .files import File, Rows, json_lines, open_body
from .jobs import Job, queue_job

JSON_LINES = {"Content-Type": "application/x-ndjson"}

Batch = Rows | File | bytes  # items, a file of them, or JSON Lines


def queue_batch(connection: Connection, path: str, batch: Batch, key: str | None) -> Job:
    if isinstance(batch, bytes):
        return queue_job(connection, path, batch, headers=JSON_LINES, idempotency_key=key)
    is_file = isinstance(batch, str | os.PathLike) or hasattr(batch, "read")
    with ExitStack() as files:
        if is_file:  # the server tells its format by its content
            file, headers = cast(File, batch), {}
        else:
            file, headers = files.enter_context(json_lines(cast(Rows, batch))), JSON_LINES
        body = files.enter_context(open_body(file))
        return queue_job(connection, path, body, headers=headers, idempotency_key=key)
