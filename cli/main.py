"""The `feedline` command. Its modules import the server's only once a command needs them."""

import io
import os
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperCommand

from cli import (
    annotations,
    audit,
    corpus,
    deleting,
    export,
    imports,
    jobs,
    keys,
    pairs,
    promote,
    queues,
    roles,
    signals,
    spans,
    versions,
    webhooks,
)
from cli.terminal import CommandFailed, explained, tell
from feedline import FeedlineError

feedline = typer.Typer(
    help="Take in training pairs, search reviews and annotations.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
feedline.command("import")(imports.import_files)
feedline.command()(annotations.annotate)
feedline.command()(annotations.annotations)
feedline.command()(spans.spans)
feedline.command()(signals.signals)
feedline.command()(promote.promote)
feedline.command()(jobs.jobs)
feedline.command()(pairs.pairs)
feedline.command()(pairs.sources)
feedline.command()(pairs.take_back)
feedline.command()(audit.audit)
feedline.command()(audit.findings)
feedline.command()(corpus.corpus)
feedline.command()(export.export)
feedline.command()(versions.versions)
feedline.command()(deleting.erase)
feedline.command()(roles.serve)
feedline.command()(roles.api)
feedline.command()(roles.worker)
feedline.command()(roles.migrate)
feedline.add_typer(deleting.commands, name="delete")
feedline.add_typer(queues.commands, name="queues")
feedline.add_typer(webhooks.commands, name="webhooks")
feedline.add_typer(keys.commands, name="keys")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("feedline"))
        raise typer.Exit


@feedline.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Print the version."
    ),
) -> None:
    pass


class _StrictCommand(TyperCommand):
    """Refuses what the parser would let pass: it keeps only the last value of a repeated option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            hint = option.opts[0]
            if times > 1 and not option.multiple:
                raise typer.BadParameter("give this option only once", ctx, param_hint=hint)
            if option.param_type_name == "option" and not _is_text(values[option.name]):
                told = "it is not UTF-8 text. Check the encoding of your terminal or script."
                raise typer.BadParameter(told, ctx, param_hint=hint)
        return super().parse_args(ctx, args)


def _is_text(value: object) -> bool:
    """Python gives the bytes of an argument that it cannot decode as halves of surrogate pairs."""
    text = "".join(value) if isinstance(value, list) else str(value)
    return not any("\ud800" <= character <= "\udfff" for character in text)


def _make_strict(group: typer.Typer) -> None:
    for command in group.registered_commands:
        command.cls = _StrictCommand
    for inner in group.registered_groups:
        _make_strict(inner.typer_instance or typer.Typer())


_make_strict(feedline)


def _forget_other_apps_settings() -> None:
    """The server's libraries obey these above their configuration, some as they are imported."""
    prefixes = "CELERY_", "C_", "KOMBU_", "FLASK_", "PROMETHEUS_", "prometheus_"
    for name in list(os.environ):
        if name.startswith(prefixes) or name in ("FORKED_BY_MULTIPROCESSING", "REMAP_SIGTERM"):
            del os.environ[name]


def main() -> None:
    _forget_other_apps_settings()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a text's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        feedline(prog_name="feedline")
    except (CommandFailed, FeedlineError, OSError) as failure:
        tell(f"Error: {explained(failure.body) if isinstance(failure, FeedlineError) else failure}")
        with suppress(OSError):  # else Python tries a full disk again, and exits with 120
            sys.stdout.close()
        sys.exit(1)
