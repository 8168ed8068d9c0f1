name: rerunner

# No `paths` filter: a moved source folder can strand a rule, and a required check must always report.
on:
  pull_request:
  merge_group:

permissions:
  contents: read

concurrency:
  group: rerunner-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
      checks: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install rerunner
        run: pipx install "git+<repository-url>#subdirectory=packages/rerunner"
        working-directory: ${{ runner.temp }}
      - name: Review the agent's set-up
        run: rerunner ci
        env:
          GITHUB_TOKEN: ${{ github.token }}
