"""rerunner's own files in a repository."""

SUITE_FILE = "rerunner.toml"
PROPOSALS_FILE = "rerunner.mined.toml"
