"""Requests to one server: retries, idempotency keys, pages and downloads.

httpx is imported where it is first needed, since it would double the time of `feedline --help`.
"""

import logging
import math
import os
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from .encoding import as_json, query
from .errors import FeedlineError, Json, failure
from .files import Destination, File, FileBody, open_destination

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
Options = Mapping[str, Any]

PAGE_SIZE = 100
LONGEST_PAUSE_SECONDS = 5

log = logging.getLogger("feedline")


class Connection:
    """Threads may share one, and a forked child opens its own sockets.

    A request is tried again for `patience` seconds while the server is busy or away.
    """

    def __init__(self, url: str, api_key: str, patience: float, *, trust_env: bool) -> None:
        self.api_key, self.patience = api_key, patience
        self.waits_for_start = True  # if False, a server that has never answered is not waited for
        self.before_write: Callable[[], None] = lambda: None
        self._url, self._trust_env = _checked(url, api_key), trust_env
        self._has_answered = False
        self._open()

    @property
    def address(self) -> str:
        return str(self._url.copy_with(userinfo=b""))

    def close(self) -> None:
        """Requests that wait to try again give up."""
        if self._pid == os.getpid():
            self._closed.set()
            self._http.close()

    def get(self, path: str, options: Options | None = None, **more: Any) -> Any:
        return self.send("GET", path, options=options, **more)

    def pages(self, path: str, options: Options | None = None) -> Iterator[Json]:
        """A list's entries, from page to page. The option `limit` is how many to give in all."""
        asked = dict(options or {})
        left = math.inf if asked.get("limit") is None else asked["limit"]
        while left > 0:
            page = self.get(path, asked | {"limit": min(left, PAGE_SIZE)})
            yield from page["data"]
            asked["cursor"], left = page["next_cursor"], left - len(page["data"])
            if asked["cursor"] is None:
                return

    def send(
        self,
        method: str,
        path: str,
        body: Json | bytes | FileBody | None = None,
        *,
        options: Options | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool | None = None,
    ) -> Any:
        """The answer's JSON, or None if it has no body.

        Only a `repeatable` request is sent again after a try that may have been carried out. GET,
        PUT and DELETE are, and so is a request with an `Idempotency-Key`.
        """
        headers = dict(headers or {})
        if repeatable is None:
            repeatable = method in ("GET", "PUT", "DELETE") or "Idempotency-Key" in headers
        if isinstance(body, dict):
            body, headers["Content-Type"] = as_json(body), "application/json"
        elif isinstance(body, FileBody):
            headers["Content-Length"] = str(body.size)
        params = tuple(query(options or {}))
        maybe_done = False

        def attempt(http: "httpx.Client") -> Any:
            response = http.request(method, path, params=params, content=body, headers=headers)
            if maybe_done and method == "DELETE" and response.status_code == 404:
                return None
            return self._read(response)

        def may_retry(error: FeedlineError) -> bool:
            nonlocal maybe_done
            maybe_done = maybe_done or (method != "GET" and _may_have_run(error))
            return repeatable or not maybe_done

        if method != "GET":
            self.before_write()
        try:
            return self._with_retries(attempt, may_retry)
        except FeedlineError as error:
            in_doubt = error.is_transient or error.status in (404, 409)
            if not (maybe_done and in_doubt):
                raise
            told = f"{error} A try that got no clear answer may have been carried out: look first."
            body_told = error.body | {"message": told, "fixes": []}
            raise FeedlineError(body_told, error.status, error.retry_after) from None

    def download(self, path: str, to: File | Destination, options: Options | None = None) -> None:
        params = tuple(query(options or {}))
        with open_destination(to) as destination:

            def attempt(http: "httpx.Client") -> None:
                with http.stream("GET", path, params=params) as response:
                    self._has_answered = True
                    if not response.is_success:
                        response.read()
                        raise self._refusal(response)
                    destination.fill(response.iter_bytes())

            try:
                self._with_retries(attempt, lambda error: destination.can_restart)
            except FeedlineError as error:
                if destination.can_restart:
                    raise
                told = "The download broke off, and what was written is not whole. Start it again."
                raise failure("download_broken", told) from error

    def _open(self) -> None:
        import httpx

        self._closed = threading.Event()
        self._http = httpx.Client(
            base_url=self._url,
            headers={"Authorization": f"Bearer {self.api_key}"},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=self._trust_env,
        )
        self._pid = os.getpid()

    def _with_retries(
        self, attempt: Callable[["httpx.Client"], T], may_retry: Callable[[FeedlineError], bool]
    ) -> T:
        if self._pid != os.getpid():  # parent and child would read each other's answers
            self._open()
        deadline, pause = None, 0.1
        while not self._closed.is_set():
            try:
                return self._try(attempt)
            except FeedlineError as error:
                if not (error.is_transient and may_retry(error)):
                    raise
                is_first, deadline = deadline is None, deadline or time.monotonic() + self.patience
                left = deadline - time.monotonic()
                if left <= error.retry_after or not (self._has_answered or self.waits_for_start):
                    raise
                if is_first:
                    log.warning("%s Trying again.", error)
                pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
                self._closed.wait(min(max(error.retry_after, random.uniform(0.5, 1) * pause), left))
        raise failure("client_closed", "This client is closed. Make a new one.")

    def _try(self, attempt: Callable[["httpx.Client"], T]) -> T:
        import httpx

        try:
            return attempt(self._http)
        except httpx.RequestError as error:
            raise failure(
                "unreachable",
                f"Feedline does not answer at {self.address} ({error}). "
                "Check FEEDLINE_URL, and that the server is running.",
            ) from error

    def _read(self, response: "httpx.Response") -> Any:
        self._has_answered = True
        if response.status_code == 204:
            return None
        if response.is_success:
            with suppress(ValueError):
                return response.json()
        raise self._refusal(response)

    def _refusal(self, response: "httpx.Response") -> FeedlineError:
        status, retry_after = response.status_code, _seconds(response.headers.get("Retry-After"))
        with suppress(ValueError, TypeError, KeyError):
            if isinstance((body := response.json())["error"], str):
                return FeedlineError(body, status, retry_after)
        message = (
            f"What is at {self.address} answered {status}, and not as Feedline does. "
            "Check FEEDLINE_URL."
        )
        return FeedlineError({"error": "not_feedline", "message": message}, status, retry_after)


def _checked(url: str, api_key: str) -> "httpx.URL":
    import httpx

    if not url:
        raise _misconfigured("Set FEEDLINE_URL, such as http://127.0.0.1:8000, or give a url.")
    if not api_key:
        raise _misconfigured("Set FEEDLINE_API_KEY too. `feedline keys create OWNER` makes a key.")
    if not (api_key.isascii() and api_key.isprintable()):
        raise _misconfigured("FEEDLINE_API_KEY holds characters that no key has. Copy it again.")
    if not url.lower().startswith(("http://", "https://")) or url.rstrip("/").endswith("/api/v1"):
        raise _misconfigured(
            "FEEDLINE_URL starts with http:// or https://, and stops before /api/v1, "
            "as in http://127.0.0.1:8000."
        )
    try:
        return httpx.URL(url)
    except httpx.InvalidURL as error:
        raise _misconfigured(f"FEEDLINE_URL is not a URL ({error}). Mend or unset it.") from None


def _misconfigured(message: str) -> FeedlineError:
    return failure("invalid_setting", message)


def _may_have_run(error: FeedlineError) -> bool:
    """Even a 503 leaves it open: a commit can go through as the database goes away."""
    import httpx

    never_sent = httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout
    return error.status != 429 and not isinstance(error.__cause__, never_sent)


def _seconds(retry_after: str | None) -> float:
    """`Retry-After` is a number of seconds, or a date."""
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        if retry_after and retry_after.isdecimal():
            return int(retry_after)
        return max(parsedate_to_datetime(retry_after or "").timestamp() - time.time(), 0)
    return 0
