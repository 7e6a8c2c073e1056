"""One log format for Feedline and its libraries, on standard error, with no secret in it."""

import json
import logging
import re
import sys
from contextlib import suppress
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

# A library may quote what it could not parse: a header with an API key, or a URL with a password.
_API_KEY = re.compile(r"fl_[\w-]{20,}")
_WEBHOOK_SECRET = re.compile(r"whsec_[\w+/=]+")
_PASSWORD = re.compile(r'(://[^\s/:@"]*:)[^\s/"]+@')


def configure_logs(level_name: str) -> None:
    """JSON lines, or plain lines on a terminal. Both escape control characters in values."""
    level = logging.getLevelNamesMapping()[level_name.upper()]
    fields: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render = _for_terminal if sys.stderr.isatty() else _as_json
    structlog.configure(
        processors=[*fields, render],
        logger_factory=lambda *_: _StandardError(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=fields)
    )
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(True)


class _StandardError:
    """Every request writes a line, so this goes around `logging`, which costs more."""

    def write(self, line: str) -> None:
        with suppress(OSError):  # a full disk or a closed pipe must not fail a request or a job
            sys.stderr.write(f"{line}\n")

    debug = info = warning = error = critical = write


_console = structlog.dev.ConsoleRenderer(
    repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
)


def _for_terminal(logger: Any, method: str, event: EventDict) -> str:
    event["event"] = repr(event["event"])[1:-1]
    return _without_secrets(_console(logger, method, event))


def _as_json(_logger: Any, _method: str, event: EventDict) -> str:
    return _without_secrets(json.dumps(event, default=str))


def _without_secrets(line: str) -> str:
    line = _WEBHOOK_SECRET.sub("whsec_***", line)
    return _PASSWORD.sub(r"\1***@", _API_KEY.sub("fl_***", line))
