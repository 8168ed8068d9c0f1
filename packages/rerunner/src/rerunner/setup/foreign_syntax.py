"""What only Claude Code fills in, in a skill or prompt that lies in another client's own folder."""

import re
from itertools import islice

from rerunner.setup.frontmatter import split_block
from rerunner.setup.loading import Loading
from rerunner.setup.records import ProblemKind

_MAX_REPORTED = 3  # in one text
_OTHERS_FOLDERS = (
    ".codex/skills/",
    ".cursor/skills/",
    ".gemini/skills/",
    ".github/skills/",
    ".github/prompts/",
)
_CLAUDES_OWN = re.compile(
    r"(?m)(?:^|(?<=: )|(?<=^- ))!`([a-z][^`\n]{0,200})`|(?<!:-)\$\{CLAUDE_(?:PLUGIN_ROOT|SKILL_DIR)\}(?=/\w)"
)


def check_foreign_syntax(loading: Loading) -> None:
    """A text that names Claude Code may teach how to write for it, or say what to do elsewhere."""
    for each in loading.listings:
        if not each.path.startswith(_OTHERS_FOLDERS) or "Claude Code" in each.text:
            continue
        body = (split_block(each.text) or ("", each.text))[1]
        places = islice(_CLAUDES_OWN.finditer(each.text, len(each.text) - len(body)), _MAX_REPORTED)
        for found in places if _is_for_it_alone(loading, each.path) else ():
            if found[1]:
                message, remedy = f"nothing runs `{found[1]}` as the text loads", "Tell the model to run it."
            else:
                message, remedy = f"only Claude Code fills in `{found[0]}`", "Write a relative path."
            line, effect = each.text.count("\n", 0, found.start()) + 1, "The model is given this very text."
            loading.report(ProblemKind.UNKNOWN_NAME, each.path, line, found[0], message, effect, remedy)


def _is_for_it_alone(loading: Loading, path: str) -> bool:
    """Claude Code's folder may link to it."""
    return loading.tree.resolve(f".claude/{path.partition('/')[2]}").path != path
