"""`rerunner init` on GitLab never adds a second pipeline that would let failing code merge."""

import pytest
import yaml

from rerunner.ci.gitlab_fit import WORKFLOW_RULES
from tests.support.setups import rerunner

FILE = ".gitlab-ci.yml"
JOB = "unit:\n  script: make test\n"
FOR_REQUESTS = '    - if: $CI_PIPELINE_SOURCE == "merge_request_event"\n'
TEMPLATE = "include:\n  - template: Jobs/Test.gitlab-ci.yml\n"
MISFITS = {
    "plain jobs": (JOB, "workflow:"),
    "a job for branches": (WORKFLOW_RULES + JOB + "  only: [branches]\n", "add `merge_requests`"),
    "inherited rules": (".b:\n  rules:\n    - if: $CI_COMMIT_BRANCH\n" + JOB + "  extends: .b\n", "`unit`"),
    "merged rules": (
        WORKFLOW_RULES
        + '.b: &b\n  rules:\n    - if: ($A || $B) && $CI_PIPELINE_SOURCE == "push"\n'
        + JOB
        + "  <<: *b\n",
        "`unit`",
    ),
    "a job that is only sometimes there": (
        JOB + f"docs:\n  script: x\n  rules:\n{FOR_REQUESTS}      changes: [docs/*]\n",
        "`unit`",
    ),
    "a local include": ("include: /ci/*.yml\n", "`unit`"),
    "unseen jobs": (TEMPLATE, "included from elsewhere"),
    "no such pipelines": ("workflow:\n  rules:\n    - if: $CI_COMMIT_BRANCH\n" + JOB, "would never run"),
    "no YAML": ("a: [\n", f"{FILE}:"),
}
FITS = {
    "the rules that init asks for": (WORKFLOW_RULES + JOB, "test"),
    "jobs for merge requests": (
        f"{JOB}  rules:\n{FOR_REQUESTS}deploy:\n  script: x\n  only: [main]\n",
        "test",
    ),
    "a deployment": (
        WORKFLOW_RULES
        + "deploy:\n  script: x\n  rules:\n    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH\n",
        "test",
    ),
    "other stages": (f"\ufeffstages: [.pre, 'check: all', ship]\n{WORKFLOW_RULES}{JOB}", "check: all"),
    "unseen stages": (WORKFLOW_RULES + TEMPLATE, ".pre"),
}


@pytest.mark.parametrize("name", MISFITS)
def test_init_stops_and_says_what_to_add(repo, name):
    text, words = MISFITS[name]
    repo.commit({FILE: text, "ci/jobs.yml": JOB})
    assert words in rerunner(repo, "init", "--host", "gitlab", "--force", status=2)
    assert repo.git("status", "--short") == ""


@pytest.mark.parametrize("name", FITS)
def test_the_job_joins_in_a_stage_that_exists(repo, name):
    text, stage = FITS[name]
    repo.write(FILE, text)
    for options, job in (([], "rerunner"), (["--runs", "--force"], ".rerunner")):
        rerunner(repo, "init", "--host", "gitlab", *options)
        assert yaml.safe_load((repo.path / ".gitlab/rerunner.yml").read_text())[job]["stage"] == stage


def test_jobs_added_later_to_the_pipeline_that_init_writes_run_beside_ours(repo):
    assert "Protect variable" in rerunner(repo, "init", "--host", "gitlab")
    repo.write(FILE, (repo.path / FILE).read_text() + JOB)
    assert "Add this" not in rerunner(repo, "init", "--host", "gitlab")
