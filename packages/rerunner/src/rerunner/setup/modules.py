"""Hooks in JavaScript that node can't load: for their kind of module, or for one that they lack."""

import posixpath
import re
from itertools import islice

from rerunner.git import ancestors, join
from rerunner.setup.loading import Loading
from rerunner.setup.records import LoadedHook, ProblemKind
from rerunner.setup.scripts import scripts_run_by
from rerunner.setup.variables import code_of

_MAX_IMPORTS = 50  # looked at in one script
# At the start of a line, where no `try` or condition can surround it.
_REQUIRES = re.compile(r"""(?m)^(?:const|let|var) [^=;]{1,300}= ?require\(["']([^"'\n]+)["']\)""")
_IMPORTS = re.compile(r"""(?m)^import (?!type )[^"';]{0,300}["'](\.[^"'\n]+)["']""")
_IS_MODULE = re.compile(rb'"type"\s*:\s*"module"')
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".json", ".ts", ".tsx", ".node")
_EFFECT = "The hook fails as it starts, so it checks nothing."


def check_modules(loading: Loading) -> None:
    for hook in loading.hooks:
        for path in scripts_run_by(loading, hook):
            if path.endswith((".js", ".cjs", ".mjs", ".ts")):
                code = code_of(loading, path)
                _check_kind(loading, hook, path, code)
                _check_imports(loading, path, code)


def _check_kind(loading: Loading, hook: LoadedHook, path: str, code: str) -> None:
    found = _REQUIRES.search(code)
    if not found or "createRequire" in code or re.search(r"\b(?:bun|deno|tsx)\b", hook.command + code[:40]):
        return
    # An installed plugin has left behind what lies above its root.
    top = len(ancestors(hook.package.root)) - 1 if hook.package else 0
    manifests = (join(each, "package.json") for each in ancestors(posixpath.dirname(path))[top:][::-1])
    manifest = next(filter(loading.tree.is_file, manifests), "") if path.endswith(".js") else ""
    if path.endswith(".mjs") or _IS_MODULE.search(loading.tree.read(manifest) or b""):
        message = f"it uses `require`, but {manifest or 'its name'} makes it an ES module"
        line, remedy = code.count("\n", 0, found.start()) + 1, "End its name in `.cjs`, or use `import`."
        loading.report(ProblemKind.NOT_EXECUTABLE, path, line, "module", message, _EFFECT, remedy)


def _check_imports(loading: Loading, path: str, code: str) -> None:
    for found in islice((*_REQUIRES.finditer(code), *_IMPORTS.finditer(code)), _MAX_IMPORTS):
        name = posixpath.normpath(join(posixpath.dirname(path), found[1]))
        stems = (name, re.sub(r"\.[cm]?js$", "", name))
        if found[1].startswith(".") and all(
            loading.is_missing(stem + end) for stem in stems for end in _ENDINGS
        ):
            line, message = code.count("\n", 0, found.end()) + 1, f"it imports {name}, which does not exist"
            remedy = "Commit it, or correct the path."
            loading.report(
                ProblemKind.MISSING_FILE, path, line, name, message, _EFFECT, remedy, doubtful=True
            )
