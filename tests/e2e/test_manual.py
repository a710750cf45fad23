"""The manual's pages lead to each other."""

import re

import pytest

from harness.manual import PAGES, README, prose


def links(page):
    """The file and the anchor of each link that stays in the project."""
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.+)", prose(page))}


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_every_link_has_its_target(page):
    assert [(file.name, anchor) for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))] == []


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES} <= {file for file, _ in links(README)}
