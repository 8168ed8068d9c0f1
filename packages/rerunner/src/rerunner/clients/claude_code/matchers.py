"""A hook's matcher that can match no tool. Claude Code takes it for a regular expression on tools' names."""

import re
import warnings

from reran_core.documents import KeyPath
from rerunner.setup.config import Config
from rerunner.setup.records import ProblemKind
from rerunner.wording import quoted

_TOOL_EVENTS = ("PermissionDenied", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "PreToolUse")
_MAX_LENGTH = 500
# No tool's name has a space, a colon or a slash.
_PERMISSION_RULE = r"\w+\((?!\?)[^|]*[ :/][^|]*\)"
# Python refuses more than JavaScript does; on these they agree.
_SURE_ERRORS = ("missing ), unterminated subpattern", "unbalanced parenthesis", "nothing to repeat")


def check_matcher(config: Config, at: KeyPath) -> None:
    matcher = config.text(*at)
    if at[1] not in _TOOL_EVENTS or not 1 < len(matcher) <= _MAX_LENGTH or set(matcher).isdisjoint("()*"):
        return
    if re.fullmatch(_PERMISSION_RULE, matcher):
        fault = "is written like a permission rule"
    elif _is_invalid(matcher):
        fault = "is no valid regular expression"
    else:
        return
    problem, remedy = f"the matcher {quoted([matcher])} {fault}", "Name tools alone, as in `Edit|Write`."
    config.complain(ProblemKind.IGNORED_SETTING, at, problem, "The hook never runs.", remedy)


def _is_invalid(expression: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(expression)
    except (re.error, OverflowError, RecursionError) as error:
        return str(error).startswith(_SURE_ERRORS)
    return False
