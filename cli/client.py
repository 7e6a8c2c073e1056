"""The HTTP client of the client commands."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import typer

from cli.local import local_server
from cli.terminal import CommandFailed, tell

if TYPE_CHECKING:
    import httpx

Json = dict[str, Any]

TRY_AGAIN = (429, 502, 503, 504)


class Refused(CommandFailed):
    """The server answered with an error object."""

    def __init__(self, body: Json) -> None:
        super().__init__(body["message"])
        self.body = body


class Client:
    def __init__(self, http: "httpx.Client", *, is_private: bool) -> None:
        self.http = http
        self.is_private = is_private  # the server runs only for the length of this command

    def get(self, path: str, **params: Any) -> Json:
        return self.send("GET", path, params=params)

    def post(self, path: str, body: Json | None = None) -> Json:
        return self.send("POST", path, json=body)

    def pages(self, path: str, most: int | None = None, **params: Any) -> Iterator[Json]:
        """The entries of a list, from page to page."""
        cursor, left = None, float("inf") if most is None else most
        while left:
            page = self.get(path, **params, cursor=cursor, limit=min(left, 100))
            yield from page["data"]
            cursor, left = page["next_cursor"], left - len(page["data"])
            if cursor is None:
                return

    def send(
        self,
        method: str,
        path: str,
        *,
        params: Json | None = None,
        content: Callable[[], bytes | Iterable[bytes]] | None = None,
        patience: float = 0,
        **options: Any,
    ) -> Json:
        """The answer's JSON. While the server is away or busy, try again for `patience` seconds.

        That is for a request that is safe to repeat. `content` gives the body anew each time.
        """
        import httpx

        given = {name: value for name, value in (params or {}).items() if value is not None}
        deadline, pause = time.monotonic() + patience, 0.0
        while True:
            try:
                body = content() if content else None
                response = self.http.request(method, path, params=given, content=body, **options)
                if response.status_code not in TRY_AGAIN:
                    return self._read(response)
                failure = self._refusal(response)
            except httpx.TransportError as error:
                failure = CommandFailed(
                    f"Feedline does not answer at {self.address} ({error}). "
                    "Check FEEDLINE_URL, and that the server is running."
                )
            except UnicodeEncodeError:
                raise typer.BadParameter(
                    "an option is not UTF-8 text. Check the encoding of your terminal or script."
                ) from None
            if time.monotonic() >= deadline:
                raise failure
            if not pause:
                tell(f"{failure} Trying again.")
            time.sleep(pause := min(pause * 2 + 0.2, 5))

    def download(self, path: str, file: IO[bytes], **params: Any) -> None:
        import httpx

        try:
            with self.http.stream("GET", path, params=params) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                file.writelines(response.iter_bytes())
        except httpx.TransportError as error:
            raise CommandFailed(f"The download broke off ({error}). Try again.") from None

    def _read(self, response: "httpx.Response") -> Json:
        if response.status_code == 204:
            return {}
        if not (response.is_success and _is_json(response)):
            raise self._refusal(response)
        answer: Json = response.json()
        return answer

    @property
    def address(self) -> str:
        return str(self.http.base_url.copy_with(userinfo=b""))

    def _refusal(self, response: "httpx.Response") -> CommandFailed:
        if _is_json(response) and "message" in response.json():
            return Refused(response.json())
        return CommandFailed(
            f"What is at {self.address} answered {response.status_code}, and not as Feedline does. "
            "Check FEEDLINE_URL."
        )


@contextmanager
def connect() -> Iterator[Client]:
    """To `FEEDLINE_URL`, or else to the local install."""
    url, key = (os.environ.get(f"FEEDLINE_{name}", "").strip() for name in ("URL", "API_KEY"))
    if not (key.isascii() and key.isprintable()):
        raise CommandFailed("FEEDLINE_API_KEY holds characters that no key has. Copy it again.")
    if not url:
        with local_server() as local, _http(local.url, key or local.key, trust_env=False) as http:
            yield Client(http, is_private=local.is_private)
        return
    if not key:
        raise CommandFailed("Set FEEDLINE_API_KEY too. `feedline keys create OWNER` makes a key.")
    if not url.lower().startswith(("http://", "https://")) or url.rstrip("/").endswith("/api/v1"):
        raise CommandFailed(
            "FEEDLINE_URL starts with http:// or https://, and stops before /api/v1, "
            "as in http://127.0.0.1:8000."
        )
    with _http(url, key, trust_env=True) as http:
        yield Client(http, is_private=False)


def _http(url: str, key: str, *, trust_env: bool) -> "httpx.Client":
    import httpx

    try:
        return httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(120, connect=10),
            trust_env=trust_env,  # a proxy has no business with the local install
        )
    except httpx.InvalidURL as error:
        raise CommandFailed(f"FEEDLINE_URL is not a URL ({error}). Mend or unset it.") from None


def _is_json(response: "httpx.Response") -> bool:
    return bool(response.headers.get("Content-Type", "").startswith("application/json"))
