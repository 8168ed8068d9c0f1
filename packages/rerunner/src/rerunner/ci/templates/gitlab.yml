# Include this file from .gitlab-ci.yml. For the comment and the status, add a masked CI/CD variable
# GITLAB_TOKEN: a project access token with the `api` scope and the Developer role.
rerunner:
  stage: test
  image: python:3.12
  needs: []
  interruptible: true
  timeout: 10m
  inherit:
    default: false
  # No `changes` filter: a moved source folder can strand a rule.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - pip install --quiet "git+<repository-url>#subdirectory=packages/rerunner"
    - rerunner ci
