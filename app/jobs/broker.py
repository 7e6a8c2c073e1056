"""Reaching Redis, and checking its certificate."""

import ssl
from urllib.parse import parse_qsl, urlencode, urlsplit

from kombu.connection import Connection

from app.core.settings import Settings


def redis_url(settings: Settings) -> str | None:
    """With the options for TLS, since kombu by itself accepts any certificate."""
    url = settings.redis_url
    if not (url and url.startswith("rediss://")):
        return url
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query))
    waived = not settings.redis_verify or options.get("ssl_cert_reqs") in ("none", "CERT_NONE")
    options["ssl_cert_reqs"] = "none" if waived else "required"
    if settings.redis_ca_file:
        options["ssl_ca_certs"] = str(settings.redis_ca_file)
    return parts._replace(query=urlencode(options)).geturl()


def certificate_fault(settings: Settings) -> str | None:
    """Why Redis is not trusted. One that is away has no fault yet."""
    url = redis_url(settings)
    if not (url and url.startswith("rediss://")):
        return None
    timeouts = {"socket_timeout": 2, "socket_connect_timeout": 2}
    try:
        with Connection(url, transport_options=timeouts) as connection:  # type: ignore[no-untyped-call]
            connection.ensure_connection(max_retries=0)
    except Exception as error:
        cause: BaseException | None = error
        while cause := cause and cause.__context__:
            if isinstance(cause, ssl.SSLCertVerificationError):
                return cause.verify_message
    return None
