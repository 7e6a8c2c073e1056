"""The client: its settings and its lifetime, and the calls of each area of the API."""

import os
from typing import Self

from .annotations import AnnotationCalls
from .connection import Connection
from .datasets import Dataset, DatasetInfo
from .deleting import DeletionCalls
from .jobs import Job, JobCalls, queue_job
from .keys import KeyCalls
from .projects import NameOrId, ProjectCalls
from .queues import QueueCalls
from .sender import OnError, Sender
from .spans import SpanCalls
from .webhooks import WebhookCalls


class Client(
    AnnotationCalls,
    DeletionCalls,
    JobCalls,
    KeyCalls,
    ProjectCalls,
    QueueCalls,
    SpanCalls,
    WebhookCalls,
):
    """A client of one Feedline server. Make one for a process, and share it among threads.

    `url` and `api_key` default to `FEEDLINE_URL` and `FEEDLINE_API_KEY`. While the server is busy
    or away, a call tries again for `patience` seconds.

    Background writes wait in a buffer of `buffer_size`. `on_error` is called with each one that is
    rejected or cannot be delivered. With `trust_env`, proxies and certificates are as the
    environment says.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        on_error: OnError | None = None,
        buffer_size: int = 100_000,
        patience: float = 30,
        trust_env: bool = True,
    ) -> None:
        url = os.environ.get("FEEDLINE_URL", "") if url is None else url
        api_key = os.environ.get("FEEDLINE_API_KEY", "") if api_key is None else api_key
        self.connection = Connection(url.strip(), api_key.strip(), patience, trust_env=trust_env)
        self._sender = Sender(self.connection, on_error, buffer_size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def dataset(self, name: NameOrId | None = None, *, project: str | None = None) -> Dataset:
        """A dataset by name or id, or else the project's default one. The first write makes it.

        `project` is a slug or `OWNER/SLUG`, and defaults to `FEEDLINE_PROJECT` or `default`.
        """
        return Dataset(self.connection, self._sender, name, project)

    def datasets(self, project: str | None = None) -> list[DatasetInfo]:
        """All of a project's datasets, archived ones too."""
        path = f"{self.dataset(project=project).project_path()}/datasets"
        return [DatasetInfo(dataset) for dataset in self.connection.get(path)["data"]]

    def delete_project(
        self, slug: str, *, delete_versions: bool = False, dry_run: bool = False
    ) -> Job:
        """With all of its datasets, for good. Naming it is the confirmation."""
        if not slug:  # which elsewhere stands for the default one
            raise ValueError("Give the slug of the project to delete.")
        path = self.dataset(project=slug).project_path()
        asked = {"delete_versions": delete_versions, "dry_run": dry_run}
        options = asked | {"confirm": slug.rpartition("/")[2]}
        return queue_job(self.connection, path, method="DELETE", options=options)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until each background write so far is applied or reported. False if time ran out."""
        return self._sender.flush(timeout)

    def close(self) -> None:
        """Flush, giving up after `patience` seconds without progress, and close the sockets."""
        self._sender.close()
        self.connection.close()
