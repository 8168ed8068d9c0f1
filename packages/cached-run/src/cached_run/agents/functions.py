"""The shell functions of one session: which commands get one."""

import os
from collections.abc import Iterator

from cached_run.config.finding import CONFIG_NAMES, PYPROJECT, config_for_hook
from cached_run.config.model import Config
from cached_run.patterns import pattern_words
from reran_core.dispatch.session import Layer, add_to_session
from reran_core.dispatch.triggers import triggers_for_patterns, triggers_for_tools
from reran_core.errors import UserError
from reran_core.git import git

_MOST_NESTED_CONFIGS = 200
# A loop or `time` around a check hunts for a flaky test or measures it, and both need real runs.
REAL_RUNS_IN_LOOPS = """
__cached_run_measures() {
  local line="$1"
  local keyword="(^|[;|&({'[:cntrl:]]) *(do|time|repeat)[[:space:]]"
  case $line in *"&&"" eval "*) line=${line#*"&&"" eval "} ;; esac
  [[ $line =~ $keyword ]]
}
if [ -n "${BASH_VERSION-}${ZSH_VERSION-}" ] &&
  __cached_run_measures "${BASH_EXECUTION_STRING-}${ZSH_EXECUTION_STRING-}"; then
  __wrap_inner_takes() { return 1; }
fi
"""


def define_functions(env_file: str, cwd: str) -> None:
    """A session in a project without a config gets no function at all."""
    rules = [rule for config in _configs(cwd) for rule in config.rules]
    triggers = triggers_for_patterns(pattern_words(rule.pattern) for rule in rules if not rule.is_tool)
    triggers += triggers_for_tools(rule.pattern for rule in rules if rule.is_tool)
    if triggers or os.path.exists(f"{env_file}.inner"):
        layer = Layer("inner", f"{__package__}.layer")
        add_to_session(env_file, layer, triggers, REAL_RUNS_IN_LOOPS if triggers else "")


def _configs(cwd: str) -> Iterator[Config]:
    """The config here, and those of packages below that the agent may `cd` into."""
    try:
        patterns = [f"*/{name}" for name in (*CONFIG_NAMES, PYPROJECT)]
        files = git(cwd, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *patterns)
    except UserError:
        files = b""
    below = {os.path.join(cwd, os.path.dirname(os.fsdecode(file))) for file in files.split(b"\0") if file}
    for folder in (cwd, *sorted(below, key=len)[:_MOST_NESTED_CONFIGS]):
        try:
            if config := config_for_hook(folder):
                yield config
        except UserError:
            continue
