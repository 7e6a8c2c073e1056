"""What is refused before any server is asked, and how fixes are spelled."""

import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from app.core.errors import Fix, InvalidRequest
from cli.main import feedline
from cli.terminal import explained
from feedline import FeedlineError


def single_options(command, words=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from single_options(inner, (*words, name))
    for option in command.params if words else ():
        if option.param_type_name == "option" and not option.multiple:
            yield words, option.opts[:1] if option.is_flag else [option.opts[0], "1"]


def test_every_option_that_does_not_repeat_is_refused_when_repeated():
    cases = list(single_options(get_command(feedline)))
    assert (("keys", "create"), ["--scope", "1"]) in cases
    for words, option in cases:
        # Were the repeat let through, --help would keep the command from running.
        run = CliRunner().invoke(feedline, [*words, *option, *option, "--help"])
        assert (run.exit_code, f"{option[0]}: give this" in run.output) == (2, True), words


@pytest.mark.parametrize("words", ["import - --header --no-header", "pairs -q a --search=b"])
def test_two_spellings_of_one_option_are_a_repeat(words):
    assert "only once" in CliRunner().invoke(feedline, [*words.split(), "--help"]).output


def test_the_command_and_the_client_each_spell_a_fix_their_own_way():
    fixes = [
        Fix("For no header", {"header": False, "max_negatives": 1, "anchor": "COLUMN"}, ["COLUMN"]),
        Fix("To go on", {"allow_removals": True, "where": ["my score>=1", "it's=$(x)"]}),
    ]
    body = InvalidRequest("The column 'label=1' is odd.", fixes=fixes).body()
    assert explained(body) == (
        "The column 'label=1' is odd. "
        "For no header, give --no-header --max-negatives 1 --anchor COLUMN. "
        """To go on, give --allow-removals --where 'my score>=1' --where 'it'"'"'s=$(x)'."""
    )
    assert FeedlineError(body).message == (
        "The column 'label=1' is odd. "
        'For no header, give header=False, max_negatives=1, anchor="COLUMN". '
        """To go on, give allow_removals=True, where=["my score>=1", "it's=$(x)"]."""
    )


def test_help_loads_neither_the_server_nor_httpx():
    show = "import sys, cli.main; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", show], text=True).split()
    assert {"flask", "httpx", "pydantic", "sqlalchemy"} & set(loaded) == set()
