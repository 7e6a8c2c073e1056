"""Where a webhook may point. Whoever holds a key must not reach the server's own network."""

import socket
import threading
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from app.core.errors import InvalidRequest

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Some or all versions of Python take these for global.
_SPECIAL = [
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # protocol assignments, Teredo among them
    ip_network("3fff::/20"),  # documentation
]


class UrlRefused(InvalidRequest):
    """The URL is malformed, or its host is unknown or has an address that is not public."""

    code = "webhook_url_refused"


def is_public(address: Address) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that one."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if inner := address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special


def parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_sound = url.scheme in ("http", "https") and url.host and " " not in text
    except (httpx.InvalidURL, UnicodeError):
        is_sound = False
    if not is_sound or not (url.port is None or 0 < url.port < 65536):
        raise UrlRefused("This is not a valid URL. Give one like https://example.com/hooks.")
    if url.userinfo:
        raise UrlRefused(
            "Take the user name and password out of the URL. "
            "The signature shows the receiver who is calling."
        )
    return url


def is_listed(url: httpx.URL, hosts: Collection[str]) -> bool:
    return any(name.removesuffix(".") in hosts for name in (url.host.lower(), ascii_host(url)))


def require_public(url: httpx.URL, addresses: Sequence[Address]) -> None:
    """The refusal names no address, which would map the network for whoever asks."""
    if not all(map(is_public, addresses)):
        raise UrlRefused(
            f"The host {url.host!r} has an address that is not public. Use a public one, or add "
            "this host to FEEDLINE_WEBHOOK_HOSTS where Feedline runs."
        )


def resolve(url: httpx.URL, listed_hosts: Collection[str]) -> Future[list[Address]]:
    """The host's addresses, once they are checked. Connect to these, and never to its name.

    A look-up cannot be interrupted, so each has a thread that its caller may stop waiting for.
    """
    checked: Future[list[Address]] = Future()
    checked.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            addresses = _addresses_of(url)
            if not is_listed(url, listed_hosts):
                require_public(url, addresses)
            checked.set_result(addresses)
        except UrlRefused as refusal:
            checked.set_exception(refusal)

    threading.Thread(target=look_up, name="look-up", daemon=True).start()
    return checked


def ascii_host(url: httpx.URL) -> str:
    return url.raw_host.decode("ascii").lower()


def _addresses_of(url: httpx.URL) -> list[Address]:
    """The system also reads spellings such as 0x7f.1, so the rule sees what they stand for."""
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise UrlRefused(f"The host {url.host!r} was not found. Check its spelling.") from None
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
