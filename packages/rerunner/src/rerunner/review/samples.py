"""Folders whose set-up is shown, tested or kept, and that nobody is known to work with."""

import re

_FIXTURES = r"(?:test[-_]?)?fixtures?|test[-_]?data|snapshots"
_SHELVED = r"archived?|attic|backups?|deprecated|disabled|retired"
_SAMPLES = (
    rf"{_FIXTURES}|{_SHELVED}|examples?|samples?|demos|vendors?|test[-_]?output|third[-_]party|node_modules"
    r"|(?:[\w-]+[-_])?(?:template|skeleton|boilerplate|scaffold|starter)s?|[\w-]+[-_]examples"
    r"|(?:docs|i18n|locales|translations)/[a-z]{2}(?:[-_][a-z]{2,4})?"
)
_SKILL_FOLDER = re.compile(r"^(?:.*?/)??skills/[^/]+/")  # a skill may itself be named `test`
# A client reads `.claude/rules/templates/` as it does any other folder of rules.
_CLIENTS_OWN = re.compile(r"(?:^|/)\.[^/]+/(?:rules|commands|agents|instructions|prompts|hooks)/.*")


def within_skill(path: str) -> str:
    """A skill's file from the skill's folder on, and any other path as it is."""
    return _SKILL_FOLDER.sub("/", path)


def is_sample(path: str) -> bool:
    """Whether a file lies in a sample, template, fixture, archive or translation, or in others' code."""
    return _lies_in(_SAMPLES, _around(path)) or _lies_in(_SAMPLES, _CLIENTS_OWN.sub("/", within_skill(path)))


def is_fixture(path: str) -> bool:
    return _lies_in(_FIXTURES, _around(path))


def is_shelved(path: str) -> bool:
    return _lies_in(_SHELVED, path)


def _around(path: str) -> str:
    """The folders of the project that a file belongs to."""
    return re.sub(r"(?:^|/)skills/.*", "/", _CLIENTS_OWN.sub("/", path))


def _lies_in(folders: str, path: str) -> bool:
    return bool(re.search(rf"(?i)(?:^|/)[._]*(?:{folders})_*/", path))
