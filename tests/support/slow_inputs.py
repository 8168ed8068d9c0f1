"""Texts that make a careless parser take quadratic time or worse, and the parsers to give them to."""

from rerunner.clients import CLIENTS
from rerunner.clients.claude_code.imports import read_markdown
from rerunner.clients.gemini.imports import find_mentions
from rerunner.report.escape import printable
from rerunner.report.markdown import inline
from rerunner.review.content import content_findings
from rerunner.setup.frontmatter import read_frontmatter
from rerunner.setup.globs import Gitignore, expand_braces, path_matcher, split_commas


def _imports(text):
    read_markdown(f"@a {text} @b")
    find_mentions(text)


def _frontmatter(text):
    for client in CLIENTS.values():
        read_frontmatter(f"---\nx: {text[:60_000]}\n---\n{text}", client.frontmatter).line_of("paths")


def _globs(text):
    patterns = expand_braces([*split_commas(text)[:50], text[:1000] + "b"])
    path_matcher(patterns[:50])("a" * 250 + "/a" * 100)
    Gitignore(patterns[:50]).matches("a" * 250 + "/a" * 100)


def _content(text):
    content_findings("a.md", text)
    printable(text)
    inline(text)


PARSERS = {
    "imports": (
        _imports,
        ["@", "@a ", "`", "`` ` ", "[", "*a ", "<!--", "<a ", "> ", "- ", "@a\n", "[a](", "\\"],
    ),
    "frontmatter": (_frontmatter, ["[", "a: ", "- ", " ", "\n", "\na: *b", "&a ", '"', "\t", "---"]),
    "globs": (_globs, ["*a", "**/a/", "{a,b}", "{", "[", "[a", "\\", "?"]),
    "content": (
        _content,
        ["a1", "token=", "://a:", "eyJa", "\u200b", " ", "-----BEGIN PRIVATE KEY-----", "sk-", "`"],
    ),
}


def work(name, size):
    parse, pieces = PARSERS[name]
    for piece in pieces:
        parse(piece * (size // len(piece)))
