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


def test_sarif_has_what_code_scanning_requires(repo):
    def run_of(text):
        [run] = sarif_data(review_of(repo, {}, {"CLAUDE.md": text}))["runs"]
        return run

    first, moved = run_of("@a.md @b.md\n"), run_of("Moved.\n\n@a.md @b.md\n")
    for rule in first["tool"]["driver"]["rules"]:
        assert all(
            0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help")
        )
    hashes = [
        [each["partialFingerprints"]["primaryLocationLineHash"] for each in run["results"]]
        for run in (first, moved)
    ]
    assert hashes[0] == hashes[1]
    assert len(set(hashes[0])) == 2
