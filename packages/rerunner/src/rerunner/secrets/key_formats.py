"""Keys that their form gives away: those that detect-secrets knows, and the ones that it lacks."""

import re
from collections.abc import Iterator
from functools import cache

from rerunner.secrets.values import Secret, entropy, is_placeholder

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
_WINDOW, _OVERLAP = 2000, 1000
_SHORTEST_KEY = 16
_LONG_WORD = re.compile(
    rf"(?a)(?<![\w+/=-])[\w+/=-]{{{_SHORTEST_KEY}}}"
)  # every one of the forms has such a run
_KEY_REST = re.compile(r"[\w-]*", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?>(?:\s|\\[rn]|[\w-]{1,20}: [^\n\\]{0,80}){0,80})"
    r"([A-Za-z0-9+/]{20}(?>(?:[A-Za-z0-9+/=]++"
    r"|(?>(?:\s|\\[rn]){1,80})(?=[A-Za-z0-9+/=]++(?:\s*+-|[\r\n\\]|$)))*))"
)


@cache
def key_rules() -> list[tuple[str, re.Pattern[str]]]:
    """Each kind of key, with its pattern. detect-secrets takes a tenth of a second to import."""
    from detect_secrets.plugins import (
        artifactory,
        aws,
        discord,
        github_token,
        jwt,
        mailchimp,
        npm,
        sendgrid,
        slack,
        square_oauth,
        stripe,
        twilio,
    )

    # Only their patterns are used, so no key is ever tried at its provider. The library's other detectors
    # match on entropy or keywords alone, which prose about code trips.
    detectors = (
        artifactory.ArtifactoryDetector(),
        aws.AWSKeyDetector(),
        discord.DiscordBotTokenDetector(),
        github_token.GitHubTokenDetector(),
        jwt.JwtTokenDetector(),
        mailchimp.MailchimpDetector(),
        npm.NpmDetector(),
        sendgrid.SendGridDetector(),
        slack.SlackDetector(),
        square_oauth.SquareOAuthDetector(),
        stripe.StripeDetector(),
        twilio.TwilioKeyDetector(),
    )
    return [
        *((kind, re.compile(pattern, re.ASCII)) for kind, pattern in _PREFIXED_KEYS.items()),
        *((detector.secret_type, pattern) for detector in detectors for pattern in detector.denylist),
    ]


def formatted_keys(text: str) -> Iterator[Secret]:
    """Each private key, and each key that has the form of some provider's."""
    for match in _PRIVATE_KEY.finditer(text):
        yield Secret(*match.span(1), "private key", entropy(match[1]) > 3.5)
    windows = list(_windows(text))
    together = "\n".join(window for _, window in windows)
    for kind, pattern in key_rules() if windows else ():
        for offset, window in windows if pattern.search(together) else ():
            for match in pattern.finditer(window):
                start, end = _key_span(match)
                if _looks_random(window[start:end]):
                    yield Secret(offset + start, offset + end, kind, True)


def _windows(text: str) -> Iterator[tuple[int, str]]:
    """Each line that has room for a key, with its offset.

    Some of the library's patterns take quadratic time, so a long line comes in overlapping parts.
    """
    offset = 0
    for line in text.split("\n"):
        if _LONG_WORD.search(line):
            for at in range(0, max(len(line) - _OVERLAP, 1), _WINDOW - _OVERLAP):
                yield offset + at, line[at : at + _WINDOW]
        offset += len(line) + 1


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
