"""The `feedline` command. Its modules import the server's only once a command needs them."""

import io
import sys
from contextlib import suppress

import typer

from cli import annotate, audit, export, imports, jobs, keys, pairs, promote, roles
from cli.terminal import CommandFailed, tell

feedline = typer.Typer(
    help="Take in training pairs, search reviews and annotations.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
feedline.command("import")(imports.import_files)
feedline.command()(annotate.annotate)
feedline.command()(promote.promote)
feedline.command()(jobs.jobs)
feedline.command()(pairs.pairs)
feedline.command()(audit.audit)
feedline.command()(export.export)
feedline.command()(roles.serve)
feedline.command()(roles.api)
feedline.command()(roles.worker)
feedline.command()(roles.migrate)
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


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a text's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        feedline(prog_name="feedline")
    except (CommandFailed, OSError) as failure:
        tell(f"Error: {failure}")
        with suppress(OSError):  # else Python tries a full disk again, and exits with 120
            sys.stdout.close()
        sys.exit(1)
