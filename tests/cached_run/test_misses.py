import json

import pytest


def test_after_an_undo_the_rebuilt_output_is_named_and_not_the_source(project):
    project.program("mkdir -p out; cp src/app.txt out/app.txt")
    for content in ("one\n", "two\n"):
        project.write("src/app.txt", content)
        project.check()
    project.write("src/app.txt", "one\n")
    assert project.reasons() == ["git-ignored file changed: out/app.txt"]


@pytest.mark.parametrize(
    ("script", "between", "named", "setting"),
    [
        ("true", "export REQUEST=$RANDOM$RANDOM", "variable changed: REQUEST", "`ignoreEnv`"),
        ("true", "mkdir -p out; echo x >> out/dev.log", "out/dev.log", "`ignorePaths`"),
        ("date +%N > result.txt", "true", "result.txt changed while it ran", "`outputs`"),
        ("git rev-parse HEAD", "git commit -qm next --allow-empty", "looks at git", '"git": false'),
        ("true", "exec < src/app.txt", "stdin may bring data", "</dev/null"),
    ],
)
def test_stats_gives_the_commonest_reason_with_its_cure(project, script, between, named, setting):
    project.program(script)
    project.sh(f"for n in 1 2 3; do {between}; cached-run run -- check; done", check=True)
    first = json.loads(project.cli("stats", "--json").stdout)["missReasons"][0]
    assert (first["pattern"], first["count"] >= 2) == ("check **", True)
    assert named in first["text"]
    assert setting in first["cure"]
    assert f"{first['text']}\n        To hit: {first['cure']}" in project.cli("stats").stdout
