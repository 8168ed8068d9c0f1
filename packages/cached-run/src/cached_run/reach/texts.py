"""Which files hold settings or code, and their text."""

import os
import re

from reran_core.errors import UserError
from reran_core.files import read_bytes

_LARGEST_TEXT = 1024 * 1024

SETTINGS = re.compile(
    r"""(?ix) (package|composer|deno|biome|turbo|nx|project|angular|[tj]sconfig.*|.*config)\.json[c5]?
    | .*\.(toml|ini|cfg|mk|cmake|gradle|kts|sbt|properties|bazel|bzl|\w+proj|props|sln|cabal|neon|exs)
    | .*\.(config|workspace)(\.\w+)+ | \.[\w-]+rc(\.\w+)? | \.[\w-]+\.ya?ml | \.(env|flake8|rspec)(\..+)?
    | go\.(mod|work) | (conftest|setup|noxfile)\.py | (requirements|constraints).*\.(txt|in) | pom\.xml
    | (gnumake|make|\.?just|rake|gem|pip|task)file(\..+)? | cmakelists\.txt | meson\.build | package\.swift
    | (pubspec|stack|pnpm-workspace)\.yaml | phpunit\.xml.* | build\.zig(\.zon)? | cabal\.project.*"""
)
CODE = re.compile(
    r"""(?x) .+\.( [cm]?[jt]sx? | pyi? | rb | rs | go | php | p[lm] | lua | c | cc | cpp | hp{0,2} | s?css
    | vue | svelte | proto | (ba|z)?sh | java | kt | scala | cs | swift | ex | dart )"""
)
AMONG_PACKAGES = re.compile(r"/(node_modules|site-packages)(/|$)")
ASKS_TIMES = re.compile(
    r"""(?x) st_(?:[acm]time|[gu]id|ino|nlink) | get[acm]time | \.(?:[acm]time|birthtime|nlink) | [\w)]\.ino\b
    | \b[cm]time(?:Ms|Ns)?\ ?(?:[,:}]|["']\]) | ST_[CM]TIME | stat\([^()\n]{0,80}\)\[
    | \.(?:ModTime|lastModified)\( | \.(?:inode|modified|owner)\(\) | filecmp\. | make_archive | xattr
    | SEEK_(?:DATA|HOLE) | st_blocks
    | Zip(?:File|Info\.from_file)\( | ["'\s]-[no]t["'\s] | \bls["',\s]{1,4}-\w{0,4}t\b"""
)
# Pages, lock files, lists of what to leave out, and recipes that run on another machine.
UNREAD = re.compile(
    r"""(?ix) .*\.(mdx|markdown|adoc|lockb?|sum|map|svg|snap|log|patch|diff|html|pem|crt)
    | .*-lock\.\w+ | \.\w*ignore | \.git.* | .*dockerfile.* | (docker-)?compose.*\.ya?ml
    | cached-run\.config\..*"""
)


def read_small_text(file: str) -> str:
    """Empty for a file that is large, binary or unreadable."""
    try:
        data = read_bytes(file, _LARGEST_TEXT)
    except UserError:
        return ""
    return "" if b"\0" in data else os.fsdecode(data)
