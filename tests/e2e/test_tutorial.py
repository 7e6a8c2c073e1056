import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.stack import FEEDLINE, environment

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|text)\n(.*?)^```", re.DOTALL | re.MULTILINE)
END_OF_BLOCK = "--- end of block ---"


def steps():
    """Each block of commands, with the lines that the tutorial says it prints."""
    found = []
    for kind, body in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if kind == "sh":
            found.append((body, []))
        else:
            found[-1][1].extend(body.splitlines())
    return found


def run(stack, blocks):
    """In one shell, as a reader would. Gives what each block printed."""
    script = f"echo '{END_OF_BLOCK}'\n".join(blocks).replace("http://127.0.0.1:8000", stack.url)
    path = f"{Path(FEEDLINE).parent}:{os.environ['PATH']}"
    shell = subprocess.run(
        ["sh", "-euc", script],
        cwd=stack.folder,
        env=environment(**stack.settings) | {"PATH": path, "PIP_NO_INDEX": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert shell.returncode == 0, shell.stdout
    return shell.stdout.split(END_OF_BLOCK)


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_tutorials_commands_print_what_it_says_and_leave_a_clean_file(new_stack):
    (first, _), *rest = steps()
    assert first == "feedline serve\n"
    stack = new_stack().serve()
    folder = shutil.copytree(ROOT / "examples/tutorial", stack.folder / "examples/tutorial")

    outputs = run(stack, [commands for commands, _ in rest])

    for (_, promised), output in zip(rest, outputs, strict=True):
        assert [line for line in promised if line not in output] == [], output
    rows = [json.loads(line) for line in (folder / "train.jsonl").read_text().splitlines()]
    articles = json.loads((folder / "articles.json").read_text())
    mended = ["How do I delete my account?", articles["closing"], articles["email"]]
    assert mended in [list(row.values()) for row in rows]
    assert [row["anchor"] for row in rows if re.search("password|money", row["anchor"])] == [
        "i forgot my password!!"
    ]
