"""Files that instructions draw as a tree."""

import pytest

from tests.support.setups import findings_in, review_of

FILES = dict.fromkeys(
    ("src/api.py", "src/cart.py", "src/orders/tax.py", "docs/guide.md", "Makefile"), "x = 1\n"
)


def drawing(entry, heading="Layout", top="shop/"):
    rows = ["├── src/", "│   ├── api.py   # routes", "│   │", f"│   ├── {entry}", "│   └── orders/"]
    rows += ["│       └── tax.py", "│", "└── Makefile"]
    return {"CLAUDE.md": "\n".join([f"## {heading}", "", "```", top, *rows, "```", ""])}


@pytest.mark.parametrize("top", ["shop/", ".", ""])
def test_an_entry_that_is_absent_warns(repo, top):
    [finding] = findings_in(repo, FILES | drawing("prices.py", top=top))
    assert (finding.line, finding.message) == (8, "It names `src/prices.py`, which does not exist.")


def test_a_change_that_moves_a_drawn_file_warns_and_has_no_fix(repo):
    before = FILES | drawing("prices.py") | {"src/prices.py": "vat = 20\n"}
    [finding] = review_of(
        repo, before, {"src/prices.py": None, "src/orders/prices.py": "vat = 20\n"}
    ).findings
    assert (finding.remedy, finding.fixes) == ("Point it at `src/orders/prices.py`.", ())


@pytest.mark.parametrize(
    "entry", ["prices.py  # planned", "...", "<name>.py", "*.py", "my_feature.py", "uploads/"]
)
def test_an_entry_that_may_be_absent_does_not(repo, entry):
    assert findings_in(repo, FILES | drawing(entry)) == ()


@pytest.mark.parametrize("heading", ["Target layout", "Example"])
def test_nor_does_a_layout_that_is_yet_to_come(repo, heading):
    assert findings_in(repo, FILES | drawing("prices.py", heading)) == ()


def test_nor_a_drawing_of_another_project(repo):
    assert findings_in(repo, {"src/main.py": "", "Makefile": ""} | drawing("prices.py")) == ()
