"""A review as SARIF."""

import json

from rerunner.report.data import sarif_data
from tests.support.setups import review_of


def test_sarif_places_each_finding_and_marks_older_and_waived_ones(repo):
    waiver = '[[waiver]]\nid = "hidden-unicode"\nreason = "Meant."\n'
    after = {"a b/CLAUDE.md": "x\nx\u200by\n", "rerunner.toml": waiver}
    data = json.loads(json.dumps(sarif_data(review_of(repo, {"CLAUDE.md": "@gone.md\n"}, after))))
    [run] = data["runs"]
    older, waived = run["results"]
    assert (data["version"], older["level"], older["baselineState"]) == ("2.1.0", "error", "unchanged")
    assert run["tool"]["driver"]["rules"][waived["ruleIndex"]]["id"] == waived["ruleId"] == "hidden-unicode"
    assert waived["suppressions"] == [{"kind": "external", "justification": "Meant."}]
    place = waived["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a%20b/CLAUDE.md"
    assert place["region"] == {"startLine": 2, "startColumn": 2}
