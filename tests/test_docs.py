"""The manual's links, and the modules that it names, all exist."""

import re

import pytest

from tests.support.repo import CHECKOUT

PAGES = [
    CHECKOUT / "README.md",
    *sorted(CHECKOUT.glob("docs/**/*.md")),
    *sorted(CHECKOUT.glob("packages/*/*.md")),
]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_leads_somewhere(page):
    dead = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert dead == []


def test_the_architecture_names_only_modules_that_exist():
    named = re.findall(r"`([\w/]+\.(?:py|sh))`", prose(CHECKOUT / "docs/architecture.md"))
    files = [file.as_posix() for file in CHECKOUT.glob("packages/*/src/**/*.*")]
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
