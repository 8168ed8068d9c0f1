"""A finding, and the table of checks with the severity of each."""

import hashlib
from enum import StrEnum
from typing import NamedTuple

from rerunner.setup.records import Agent, Fix


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class CheckKind(NamedTuple):
    severity: Severity
    title: str


# Only `rerunner probe` makes these.
PROBE_CHECKS = {
    "failed-guard": CheckKind(Severity.ERROR, "The real client doesn't do what a guard expects"),
    "broken-hook": CheckKind(Severity.ERROR, "A broken hook refuses everyday calls"),
    "client-stops": CheckKind(Severity.ERROR, "The real client doesn't start"),
    "failing-hook": CheckKind(Severity.WARNING, "A hook fails or times out in the real client"),
    "idle-hook": CheckKind(Severity.WARNING, "A new hook never fires in the real client"),
    "client-complaint": CheckKind(Severity.WARNING, "The real client, or its validator, objects"),
}
CHECKS = {
    "broken-import": CheckKind(Severity.ERROR, "An import names a file that the agent can't load"),
    "missing-file": CheckKind(
        Severity.ERROR, "A hook script or another file that the set-up names is missing"
    ),
    "broken-link": CheckKind(Severity.ERROR, "A symbolic link in the set-up leads nowhere"),
    "hidden-unicode": CheckKind(Severity.ERROR, "Text that the model reads and a reviewer can't see"),
    "secret": CheckKind(Severity.ERROR, "A likely secret"),
    "invalid-settings": CheckKind(Severity.ERROR, "The client drops a settings file, or an entry in it"),
    "invalid-mcp": CheckKind(Severity.ERROR, "The client drops an MCP file, or a server in it"),
    "rule-frontmatter": CheckKind(Severity.ERROR, "The client doesn't read a rule's frontmatter as meant"),
    "over-limit": CheckKind(Severity.ERROR, "Instructions past the client's limit are lost"),
    "invalid-plugin": CheckKind(
        Severity.ERROR, "The client refuses a plugin or a marketplace, or a part of one"
    ),
    "long-file": CheckKind(Severity.WARNING, "A file is longer than its client's makers recommend"),
    "rule-matches-nothing": CheckKind(Severity.WARNING, "A rule's patterns match no file"),
    "description-cut": CheckKind(Severity.WARNING, "The model gets only part of a description"),
    "not-executable": CheckKind(Severity.WARNING, "A script that is run directly can't start"),
    "crlf-script": CheckKind(Severity.WARNING, "A script's CRLF line ends keep it from running"),
    "import-not-loaded": CheckKind(Severity.WARNING, "An import names something that the client skips"),
    "import-cycle": CheckKind(Severity.WARNING, "Files import each other"),
    "outside-link": CheckKind(Severity.WARNING, "A symbolic link leads out of the repository"),
    "not-text": CheckKind(Severity.WARNING, "A file is binary, or not UTF-8"),
    "merge-conflict": CheckKind(Severity.WARNING, "A file holds the marks of a merge conflict"),
    "frontmatter": CheckKind(Severity.WARNING, "Frontmatter that a client has to repair or ignore"),
    "dropped-definition": CheckKind(Severity.WARNING, "The client skips a skill, command or sub-agent"),
    "ignored-setting": CheckKind(Severity.WARNING, "A setting has no effect"),
    "unknown-key": CheckKind(Severity.WARNING, "A key that the client is not known to read"),
    "unknown-event": CheckKind(Severity.WARNING, "A hook event that the client is not known to fire"),
    "idle-guard": CheckKind(Severity.WARNING, "A guard or a restriction parses, and does nothing"),
    "skill-spec": CheckKind(Severity.WARNING, "A skill breaks the Agent Skills specification"),
    "letter-case": CheckKind(Severity.WARNING, "A file loads only where names ignore letter case"),
    "dead-reference": CheckKind(
        Severity.WARNING, "The set-up names a file, command or skill that isn't there"
    ),
    "widened": CheckKind(
        Severity.WARNING, "A change lets the agent do more, and the team has chosen to block that"
    ),
    "unused-waiver": CheckKind(Severity.WARNING, "A waiver or an `exclude` matches nothing"),
    "unknown-name": CheckKind(
        Severity.WARNING, "A tool, model, variable or placeholder that the client lacks"
    ),
    "misplaced-file": CheckKind(Severity.WARNING, "A file lies where the client doesn't look"),
    "fragile-path": CheckKind(Severity.WARNING, "A command finds its file only in some folders"),
    "inline-command": CheckKind(
        Severity.WARNING, "A command that runs as a skill loads is refused, or fails"
    ),
    "too-large": CheckKind(Severity.WARNING, "A file is too large to check"),
    **PROBE_CHECKS,
}


class Finding(NamedTuple):
    id: str  # a key of CHECKS
    file: str
    line: int
    subject: str  # tells it from others of its id in its file; never shown, since it may be a secret
    message: str
    effect: str
    remedy: str
    column: int | None = None
    agents: tuple[Agent, ...] = ()
    lost_bytes: int = 0
    new: bool = True  # the change brings it; always so when one tree is judged
    waiver: str | None = None  # the reason given
    weight: Severity | None = None  # in place of its check's, because of the change or the team's choice
    fixes: tuple[Fix, ...] = ()  # the edits that mend it, if those are certain

    @property
    def severity(self) -> Severity:
        return self.weight or CHECKS[self.id].severity

    @property
    def blocks(self) -> bool:
        return self.severity is Severity.ERROR and self.new and self.waiver is None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")


def digest(text: str) -> str:
    """A short hash, to tell findings apart without keeping what they found."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
