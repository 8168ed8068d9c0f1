"""How much a permission rule allows."""

import pytest

from rerunner.review.changes.permissions import rule_reach
from rerunner.review.changes.records import Reach

RULES = {
    Reach.UNLIMITED: ["Bash", "Bash(*)", "Bash(python3:*)", "Bash(bash -c *)", "Bash(uv run:*)", "Shell(sh)"],
    Reach.BROAD: ["Bash(curl:*)", "Bash(git:*)", "Bash(git push *)", "Bash(/bin/rm:*)", "Edit", "mcp__shop"],
    Reach.NARROW: ["Bash(npm test:*)", "Bash(python -m pytest:*)", "Edit(docs/**)", "mcp__shop__list"],
    Reach.SLIGHT: ["Bash(pwd)", "Bash(git diff:*)", "Bash(npm run lint)", "Read", "Grep"],
}


@pytest.mark.parametrize("reach", RULES)
def test_rules_are_ranked_by_what_they_allow(reach):
    assert {rule: rule_reach(rule) for rule in RULES[reach]} == dict.fromkeys(RULES[reach], reach)
