"""Empty virtual environments that hold what a user would install, and nothing of the tests'."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PINNED = ROOT / "constraints.txt"


def uv(*arguments):
    command = [sys.executable, "-m", "uv", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_wheel(source, folder):
    """By way of a source archive, so that a file that either leaves out is missed."""
    uv("build", "--python", sys.executable, "--out-dir", folder, source)
    return next(folder.glob("*.whl"))


def install(folder, *requirements):
    """The `bin` folder of a new environment with only these, given as to `pip install`."""
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder / "bin/python", *requirements)
    return folder / "bin"


def project(folder=ROOT):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def floors(requirements):
    """Arguments that install the first release of each floor: 25.1.0, say, for `>=25`."""
    yield "--resolution=lowest-direct"
    for requirement in map(Requirement, requirements):
        lowest = [bound.version for bound in requirement.specifier if bound.operator == ">="]
        assert lowest, f"Give {requirement.name} a floor in pyproject.toml, with >=."
        yield f"{requirement.name}=={lowest[0]}.*"
