import re
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt

from eqbench.cli import OVERVIEW
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def html_of(page):
    return MarkdownIt().enable("table").render(page.read_text(encoding="utf-8"))


def anchors(page):
    """The headings, as GitHub spells them in a link."""
    headings = re.findall(r"<h\d>(.*?)</h\d>", html_of(page))
    return {re.sub(r"<.*?>|&\w+;|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def relative_links(page):
    """Each link's or picture's file, and its anchor."""
    for target in map(urlsplit, re.findall(r'<(?:a href|img src)="(.*?)"', html_of(page))):
        if not target.scheme:
            yield (page.parent / target.path).resolve() if target.path else page, target.fragment


def broken_links(page):
    return [
        (path.name, anchor)
        for path, anchor in relative_links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_picture_or_anchor_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text('# The `x` rater\'s page\n[a](#the-x-raters-page) [b](#gone) [c](gone.md) <img src="gone.png">')
    assert broken_links(page) == [("page.md", "gone"), ("gone.md", ""), ("gone.png", "")]


def test_the_index_lists_every_guide_and_reference_page():
    listed = {path for path, _ in relative_links(ROOT / "docs/README.md")}
    assert [page for page in PAGES if page.parent.name in ("guides", "reference") and page not in listed] == []


def test_the_page_of_commands_lists_every_command():
    text = (ROOT / "docs/reference/commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `eqbench (\w+)", text)) == set(re.findall(r"(?m)^  (\w+)  ", OVERVIEW))
