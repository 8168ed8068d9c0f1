# Checks the agent's set-up and runs the tasks of rerunner.toml. Include this file from .gitlab-ci.yml, and
# add two masked CI/CD variables, each limited to its own environment so that no job has both:
#   ANTHROPIC_API_KEY  environment rerunner-runs    a key for this purpose alone, with a spending limit
#   GITLAB_TOKEN       environment rerunner-report  a project access token: `api` scope, Developer role
# Clear "Protect variable", which GitLab sets by default: a merge request gets no protected variable.
# For a fork's merge request, read the commit. Then start a pipeline on the target branch from the website,
# with the variables RERUNNER_REVIEWED (the full commit id) and RERUNNER_PULL (the request's number).
.rerunner:
  stage: test
  image: python:3.12
  interruptible: true
  inherit:
    default: false
  variables:
    GIT_DEPTH: "0"
    UV_CACHE_DIR: $CI_PROJECT_DIR/.rerunner-uv
    UV_LINK_MODE: copy
  before_script:
    # From outside the checkout, so that none of its files can stand in for a module or configure uv.
    - (cd / && pip install --quiet uv && uv pip install --quiet --system "git+<repository-url>#subdirectory=packages/rerunner")
    - if [ -n "${RERUNNER_REVIEWED:-}" ]; then git fetch --no-tags origin -- "$RERUNNER_REVIEWED"; fi

rerunner-runs:
  extends: .rerunner
  parallel: 2
  needs: []
  timeout: 2h
  environment:
    name: rerunner-runs
    action: prepare
  # No `changes` filter: a moved source folder can strand a rule.
  rules:
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      variables:
        RERUNNER_CACHE: pull-push
    - if: $CI_PIPELINE_SOURCE == "web" && $RERUNNER_REVIEWED
      variables:
        RERUNNER_CACHE: pull
  script:
    - apt-get update -q && apt-get install -qy --no-install-recommends bubblewrap nodejs npm
    # Pin the agent: a new version is a change of its own, and ends the reuse of earlier runs.
    - (cd / && npm install --global @anthropic-ai/claude-code@2.1.358)
    # The job's own token is in this shell and in the checkout's git settings. Many runners allow no
    # bubblewrap, so the runs also get another user, a clone without those settings, and no such variables.
    - useradd --create-home rerunner
    - git clone --quiet --no-hardlinks --no-checkout . /home/rerunner/project
    - chmod go= .git && if [ -d "$CI_PROJECT_DIR.tmp" ]; then chmod go= "$CI_PROJECT_DIR.tmp"; fi
    - mkdir -p rerunner-records && chown -hR rerunner rerunner-records /home/rerunner/project
    - cd /home/rerunner/project
    - >-
      runuser -u rerunner -- env -u GITLAB_TOKEN -u CI_JOB_TOKEN -u CI_REPOSITORY_URL
      -u CI_REGISTRY_PASSWORD -u CI_DEPLOY_PASSWORD -u CI_DEPENDENCY_PROXY_PASSWORD
      rerunner run --shard "${CI_NODE_INDEX:-1}/$CI_NODE_TOTAL" --jobs 2
      --records "$CI_PROJECT_DIR/rerunner-records"
      ${RERUNNER_REVIEWED:+--reviewed "$RERUNNER_REVIEWED" --base "$CI_COMMIT_SHA"}
  cache:
    key: rerunner-$CI_COMMIT_REF_SLUG-$CI_NODE_INDEX
    paths: [rerunner-records/runs, rerunner-records/logs]
    policy: $RERUNNER_CACHE
    when: always
  artifacts:
    paths: [rerunner-records]
    expire_in: 14 days
    when: always

rerunner:
  extends: .rerunner
  needs:
    - job: rerunner-runs
      optional: true
  timeout: 10m
  environment:
    name: rerunner-report
    action: prepare
  # Only this job keeps uv's cache: a run could write to it in the other.
  cache:
    key: rerunner-uv
    paths: [.rerunner-uv]
  rules:
    - if: $CI_MERGE_REQUEST_IID || ($CI_PIPELINE_SOURCE == "web" && $RERUNNER_REVIEWED)
      when: always
  script:
    # A merge request may have put a link in the file's place.
    - rm -f rerunner-junit.xml
    - >-
      rerunner report rerunner-records --junit rerunner-junit.xml
      ${RERUNNER_REVIEWED:+--reviewed "$RERUNNER_REVIEWED" --base "$CI_COMMIT_SHA"}
      ${RERUNNER_PULL:+--pull "$RERUNNER_PULL"}
  artifacts:
    when: always
    reports:
      junit: rerunner-junit.xml
