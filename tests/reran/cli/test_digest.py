"""`reran digest` and `reran accept-filters`."""

import pytest

from tests.support.logs import DEBUGGING

FILTER = "[[filter]]\ncommand = './deploy.sh'\ndrop = ['^DEBUG']\n"
CHATTER = "".join(f"DEBUG {'opening ' * number}the crate\n" for number in range(15))


def test_it_shows_a_saved_logs_digest_with_a_handle_that_works(repo):
    output = DEBUGGING["pytest-first"].output
    repo.write("test.log", output)
    done = repo.run("reran", "digest", "test.log", "--command", "pytest", "--status", "1", "--limit", "3000")
    assert done.stdout.startswith("FAILED (exit 1): pytest: 5 passed, 59 failed")
    assert len(done.stdout.encode()) <= 3001
    assert repo.run(*done.stdout.rpartition("original: ")[2].split()).stdout == output


def test_a_projects_filters_apply_only_as_they_were_accepted(repo):
    def shown():
        done = repo.run("reran", "digest", "deploy.log", "--command", "./deploy.sh", check=True)
        return done.stdout, "accept-filters" in done.stderr

    repo.write("deploy.log", CHATTER)
    repo.write(".reran.toml", FILTER)
    assert shown() == (CHATTER, True)
    assert "'./deploy.sh' drops '^DEBUG'" in repo.run("reran", "accept-filters", check=True).stdout
    repo.write(".reran.toml", f"# A comment changes nothing.\n{FILTER}")
    assert shown()[0].startswith("[+15 lines elided by reran] by a filter in the settings\n")
    repo.write(".reran.toml", FILTER.replace("^DEBUG", "."))
    assert shown() == (CHATTER, True)
    repo.write(".reran.toml", FILTER)
    repo.run("reran", "accept-filters", "--undo", check=True)
    assert shown() == (CHATTER, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["accept-filters"], ".reran.toml:3"), (["digest", "none.log", "--command", "make"], "none.log")],
)
def test_bad_input_is_named(repo, arguments, words):
    repo.write(".reran.toml", FILTER.replace("^DEBUG", "("))
    done = repo.run("reran", *arguments)
    assert done.returncode == 2
    assert words in done.stderr
