import re
from pathlib import Path

import pytest
from typer.main import get_command

from app.core.settings import Limits, Settings
from cli.main import feedline

ROOT = Path(__file__).parents[2]
PAGES = sorted(ROOT.glob("docs/*.md"))
REFERENCE = (ROOT / "docs/reference.md").read_text()


def test_the_reference_has_every_setting():
    names = {*Settings.model_fields, *Limits.model_fields} - {"limits"}
    assert [name for name in names if f"`FEEDLINE_{name.upper()}`" not in REFERENCE] == []


def test_the_reference_has_every_command():
    commands = get_command(feedline).commands
    assert [name for name in commands if f"`feedline {name}" not in REFERENCE] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
