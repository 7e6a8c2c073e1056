"""One attempt at a delivery: check the address, sign, post, and say how it went."""

import asyncio
import ssl
import time
from collections.abc import Mapping, Sequence
from functools import cache

import httpx

from app.core.settings import Settings
from app.webhooks import addresses, signing
from app.webhooks.addresses import Address, UrlRefused
from app.webhooks.outbox import Claim, Outcome

_HEADERS = {"Content-Type": "application/json", "User-Agent": "Feedline"}


async def send(claim: Claim, settings: Settings) -> Outcome:
    """Nothing that the receiver says is kept but its status, since it could say anything."""
    delivery, webhook = claim
    body, seconds = delivery.body.encode(), settings.webhook_timeout_seconds
    headers = signing.signed_headers(webhook.secret, delivery.message_id, int(time.time()), body)
    try:
        async with asyncio.timeout(seconds):  # for all of it: a receiver may answer byte by byte
            url = addresses.parse_url(webhook.url)
            checked = await asyncio.wrap_future(addresses.resolve(url, settings.webhook_hosts))
            status = await post(url, checked, _HEADERS | headers, body, seconds, _trusted_cas())
    except UrlRefused as refusal:
        return Outcome(None, refusal.message)
    except (TimeoutError, httpx.TimeoutException):
        return Outcome(None, f"No answer came within {seconds:g} s. Answer before doing the work.")
    except (httpx.TransportError, OSError) as error:
        return Outcome(None, _explain(error))
    if httpx.codes.is_success(status):
        return Outcome(status, None)
    if httpx.codes.is_redirect(status):
        return Outcome(status, "Redirects are not followed. Make a webhook with the final URL.")
    return Outcome(status, f"The receiver answered {status}. Only 2xx counts as delivered.")


async def post(
    url: httpx.URL,
    checked: Sequence[Address],
    headers: Mapping[str, str],
    body: bytes,
    seconds: float,
    trusted: ssl.SSLContext,
) -> int:
    """The status from the first address that connects. TLS verifies the URL's host name.

    A bare transport takes no proxy from the environment and follows no redirect. It bounds the
    size of the answer's head, and the answer's body is never read.
    """
    headers = {"Host": url.netloc.decode("ascii"), **headers}
    extensions = {
        "sni_hostname": addresses.ascii_host(url).removesuffix("."),
        "timeout": {"connect": seconds / min(len(checked), 3)},
    }
    async with httpx.AsyncHTTPTransport(verify=trusted) as transport:
        for address in checked:
            pinned = url.copy_with(host=str(address))
            request = httpx.Request(
                "POST", pinned, headers=headers, content=body, extensions=extensions
            )
            try:
                response = await transport.handle_async_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if address == checked[-1]:
                    raise
            else:
                await response.aclose()
                break
    return response.status_code


@cache
def _trusted_cas() -> ssl.SSLContext:
    """Those of SSL_CERT_FILE or SSL_CERT_DIR, or else the public ones."""
    return httpx.create_ssl_context()


def _explain(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"The receiver's certificate is not trusted: {cause.verify_message.rstrip('.')}. "
            "For a private CA, set SSL_CERT_FILE where the workers run."
        )
    if not isinstance(error, httpx.ConnectError):
        return "The receiver hung up, or did not answer in HTTP. Check its log."
    if cause:
        return "TLS could not be set up. Check that the receiver speaks HTTPS on this port."
    return "No connection could be made. Check that the receiver is running, and the URL's port."
