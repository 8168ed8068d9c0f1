"""Keys that their form gives away: those of detect-secrets, and the ones that it lacks."""

import importlib
import re
import sys
import threading
from collections.abc import Iterator
from functools import cache
from types import ModuleType

from rerunner.review.checks.secret_values import Secret, entropy, is_placeholder

# The library's other detectors match on entropy or keywords alone, which prose about code trips.
_LIBRARY_DETECTORS = {
    "artifactory": "ArtifactoryDetector",
    "aws": "AWSKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "twilio": "TwilioKeyDetector",
}
_PREFIXED_KEYS = {
    "Anthropic key": r"sk-ant-[\w-]{20,}",
    "OpenRouter key": r"sk-or-v1-[0-9a-f]{32,}",
    "OpenAI key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    "Google API key": r"AIza[\w-]{35}",
    "Google OAuth secret": r"GOCSPX-[\w-]{28}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34,}",
    "Groq key": r"gsk_[A-Za-z0-9]{48,}",
    "xAI key": r"xai-[A-Za-z0-9]{60,}",
    "Perplexity key": r"pplx-[A-Za-z0-9]{40,}",
    "GitHub Token": r"github_pat_\w{40,}",
    "GitLab token": r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.\w{2}\.\w+)?",
    "PyPI token": r"pypi-AgE[\w-]{50,}",
    "Linear key": r"lin_api_[A-Za-z0-9]{40}",
    "Notion token": r"ntn_[A-Za-z0-9]{40,}",
    "Figma token": r"figd_[\w-]{36,}",
    "Sentry token": r"sntry[su]_[\w+/=]{40,}",
    "Supabase token": r"sb(?:p|_secret)_[\w-]{30,}",
    "Atlassian token": r"ATATT3[\w=-]{60,}",
}
_LOADING = threading.Lock()
_WINDOW, _OVERLAP = 2000, 1000
_SHORTEST_KEY = 16
# How the keys above start, and what the library's have: a stretch with no mark in it.
_PREFIXES = (
    "sk-", "aiza", "gocspx-", "hf_", "gsk_", "xai-", "pplx-", "github_pat_", "glpat-", "gldt-", "glrt-",
    "glptt-", "glcbt-", "gloas-", "pypi-", "lin_api_", "ntn_", "figd_", "sntry", "sbp_", "sb_secret_",
    "atatt3",
)  # fmt: skip
_PREFIX = re.compile(rf"(?ai)(?:(?<![a-z0-9])|(?<=\\n))(?:{'|'.join(_PREFIXES)})[\w+/=-]{{16}}")
# With every letter and digit made an `a`, a run is fixed text, which is several times faster to find.
_ALL_ALIKE = b"".join(b"a" if bytes([code]).isalnum() else b" " for code in range(256))
_UNBROKEN = re.compile(b"a" * 12 + b"a*")
_KEY_REST = re.compile(r"[\w-]*", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|[\w-]{1,20}: [^\n\\]{0,80}){0,80}+"
    r"([A-Za-z0-9+/]{20}(?:[A-Za-z0-9+/=]++|(?:\s|\\[rn]){1,80}+(?=[A-Za-z0-9+/=]++(?:\s*+-|[\r\n\\]|$)))*+)"
)


def formatted_keys(text: str, lowered: str) -> Iterator[Secret]:
    if "PRIVATE KEY" in text:
        for match in _PRIVATE_KEY.finditer(text):
            yield Secret(*match.span(1), "private key", entropy(match[1]) > 3.5)
    for offset, line in _suspect_lines(text, lowered):
        # Some of the library's patterns take quadratic time, so a long line is read in windows.
        for at in range(0, max(len(line) - _OVERLAP, 1), _WINDOW - _OVERLAP):
            for start, end, kind, likely in _in_line(line[at : at + _WINDOW]):
                yield Secret(offset + at + start, offset + at + end, kind, likely)


def _suspect_lines(text: str, lowered: str) -> Iterator[tuple[int, str]]:
    """Each line that any rule could match, and where it starts. Most lines of prose are none."""
    places = _key_like_runs(text)
    for cue in _PREFIXES:
        at = lowered.find(cue)
        while at >= 0:
            places.append(at)
            at = lowered.find(cue, at + 1)
    end = -1
    for at in sorted(places):
        if at > end:
            start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) % (len(text) + 1)
            yield start, text[start:end]


def _in_line(line: str) -> Iterator[Secret]:
    rules = _own_rules() if _PREFIX.search(line) else []
    if _key_like_runs(line):
        rules = rules + _library_rules()
    for kind, pattern in rules:
        for match in pattern.finditer(line):
            start, end = _key_span(match)
            if _looks_random(line[start:end]):
                yield Secret(start, end, kind, True)


def _key_like_runs(text: str) -> list[int]:
    """Where each long run of letters and digits starts that may be part of a key."""
    runs = _UNBROKEN.finditer(text.encode("ascii", "replace").translate(_ALL_ALIKE))
    return [run.start() for run in runs if _may_be_key(text[run.start() : run.end()])]


def _may_be_key(run: str) -> bool:
    """Words have no digits, and long ones few capitals. Skipping them spares loading the library."""
    return not run.isalpha() or (len(run) >= _SHORTEST_KEY and sum(map(str.isupper, run)) * 3 > len(run))


def _key_span(match: re.Match[str]) -> tuple[int, int]:
    """Some patterns capture the key, some only its prefix, and some stop before its end."""
    group = next((n for n, text in enumerate(match.groups(), 1) if text and len(text) >= _SHORTEST_KEY), 0)
    text = match[group]
    start = match.start(group) + len(text) - len(text.lstrip(' \t=:"'))
    end = match.start(group) + len(text.rstrip(' \t\r"'))
    if start and match.string[start - 1].isalnum() and match.string[start - 2 : start] != "\\n":
        return start, start
    rest = _KEY_REST.match(match.string, end)
    return start, rest.end() if rest else end


def _looks_random(value: str) -> bool:
    return len(value) >= _SHORTEST_KEY and entropy(value) > 3 and not is_placeholder(value)


@cache
def _own_rules() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern, re.ASCII)) for kind, pattern in _PREFIXED_KEYS.items()]


@cache
def _library_rules() -> list[tuple[str, re.Pattern[str]]]:
    rules = []
    # The library wants `requests` only to try a key at its provider. Withheld, that can't happen, and
    # the import takes a quarter of the time.
    withheld = ModuleType("requests")
    with _LOADING:
        sys.modules.setdefault("requests", withheld)
        try:
            for module, name in _LIBRARY_DETECTORS.items():
                detector = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name)
                rules += [(detector.secret_type, pattern) for pattern in detector.denylist]
        finally:
            if sys.modules["requests"] is withheld:
                del sys.modules["requests"]
    return rules
