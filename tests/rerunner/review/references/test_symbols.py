"""Functions, types and constants that the set-up names, and that the code has lost."""

import pytest

from tests.support.setups import build, findings_in, review_of, skill

PRICES = {"CLAUDE.md": "Prices come from `net_price()`.\n", "shop.py": "def net_price():\n    pass\n"}
RENAMED = {"shop.py": "def gross_price():\n    pass\n"}
DEFINITIONS = {
    "a.go": ("Cart.NetPrice", "func (c *Cart) NetPrice() int {}"),
    "a.rs": ("cart::net_price(cart)", "pub fn net_price() {}"),
    "a.ts": ("netPrice", "export const netPrice = () => 1"),
    "a.cs": ("NetPrice", "    public decimal NetPrice(int count)"),
    "a.py": ("NET_PRICE", "NET_PRICE = 1"),
}


def test_a_name_is_reported_as_it_goes_and_afterwards_until_the_text_is_mended(repo):
    [finding] = review_of(repo, PRICES, RENAMED).findings
    assert (finding.message, finding.blocks) == ("It names `net_price`, which this change removes.", False)
    [older] = findings_in(repo, {})
    assert older.message == "It names `net_price`, which the code no longer has."
    mended = review_of(repo, {}, {"CLAUDE.md": "Prices come from `gross_price()`.\n"})
    assert (mended.findings, mended.fixed) == ((), (older,))


def test_check_sees_a_name_that_has_gone_since_the_last_commit(repo):
    build(repo, PRICES)
    repo.commit()
    assert [each.subject for each in findings_in(repo, RENAMED)] == ["net_price"]
    assert findings_in(repo, {"new.py": PRICES["shop.py"]}) == ()


def test_a_tracked_file_counts_though_an_ignore_pattern_matches_it(repo):
    build(repo, PRICES)
    repo.commit()
    assert findings_in(repo, {".gitignore": "shop*\n"}) == ()


@pytest.mark.parametrize("file", DEFINITIONS)
def test_each_language_has_its_way_to_define_one(repo, file):
    name, code = DEFINITIONS[file]
    files = {".claude/skills/deploy/SKILL.md": skill("x") + f"Use `{name}`.", file: code}
    assert [each.id for each in review_of(repo, files, {file: ""}).findings] == ["dead-reference"]


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "Never call `net_price()`."},
        {"CLAUDE.md": "Name functions with nouns, e.g. `tax_rate` or `net_price`."},
        {"CLAUDE.md": "Be brief.", "skills/deploy/SKILL.md": skill("x") + "Call `net_price()`."},
        {"shop.py": "reply['net_price']\n"},
        {"other.py": "from a_library import net_price\n"},
        {"net_price.py": ""},
    ],
)
def test_a_ban_an_example_and_anothers_name_are_no_finding(repo, files):
    assert review_of(repo, PRICES | files, RENAMED).findings == ()
    assert findings_in(repo, {}) == ()
