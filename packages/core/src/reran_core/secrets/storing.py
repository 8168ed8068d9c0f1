"""What must not be stored: text that holds a credential, and the files and variables made for one."""

import base64
import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from reran_core.secrets.masking import is_real, scan, without_colours
from reran_core.secrets.values import is_setting, places_of

# Longer than the start of any credential, so one that a cut between two pieces splits is still found.
_OVERLAP = 8192
_SHORTEST_VALUE = 6
_PART, _LONGEST_START = 10, 60
# MAX_THINKING_TOKENS and API_KEY_HELPER_TTL_MS are settings.
_CREDENTIAL_NAME = (
    r"(?i)(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|HEADERS|(?:^|_)(?:PASS|AUTH|PAT)|_PWD)"
    r"(?:_ID|_?\d+)?$"
    r"|(?:(?:API|ACCESS|SECRET)_KEY|(?:BEARER|AUTH)_TOKEN|CLIENT_SECRET)_(?!(?:.*_)?(?:MS|S|TTL|NAME|HEADER)$)"
)
_FILE_STARTS = (
    ".env.",
    ".env-",
    ".env_",
    ".env*",
    ".env~",
    ".envrc",
    ".dev.vars",
    ".vault_pass",
    "id_rsa",
    "id_ed25519",
)
_FILE_ENDINGS = (
    ".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keytab", ".tfvars",
    ".tfvars.json", ".tfstate", ".tfstate.backup", "/id_dsa", "/id_ecdsa", "/.netrc", "/_netrc", "/.npmrc",
    "/.pypirc", "/.pgpass", "/.my.cnf", ".htpasswd", "/.git-credentials", "/.authinfo", "/.s3cfg", "/.boto",
    "/.dockercfg", "/.vault-token", "/.secret", "/.secrets", "/secrets.json", "/secrets.yaml", "/secrets.yml",
    "/secrets.toml", "credentials.json", "credentials.toml", "/credentials.yaml", "/credentials.yml",
    "/client_secret.json", "/service-account.json", "/service_account.json", "/kubeconfig", "/.kube/config",
    "/.aws/credentials", "/.gem/credentials", "/.cargo/credentials", "/.docker/config.json", "/gh/hosts.yml",
    "/.codex/auth.json", "/opencode/auth.json", "/agent/auth.json", "composer/auth.json", "/oauth_creds.json",
    "/.m2/settings.xml", "/.terraformrc", "credentials.tfrc.json", "/.flaskenv",
)  # fmt: skip
_NAME_ENDINGS = tuple(ending.rpartition("/")[2] for ending in _FILE_ENDINGS)
_FOLDERS = ("/.ssh/", "/.gnupg/", "/run/secrets/", "/.aws/sso/", "/.password-store/")
_HARMLESS_ENDINGS = (".pub", "/known_hosts", "/.ssh/config", "/process.env", "/import.meta.env", "/deno.env")


def holds_credential(text: str, values: Collection[str] = ()) -> bool:
    """Whether the text has one of `values`, a likely secret, or a plainly named one that is no sample."""
    text = without_colours(text)
    parts = (part for value in values for part in _telling_parts(value))
    if any(is_real(secret, text) for secret in scan(text)) or any(
        any(places_of(part, text)) for part in parts
    ):
        return True
    # This is how a file in UTF-16 looks when it is printed.
    return "\0" in text and holds_credential(text.replace("\0", ""), values)


@lru_cache(maxsize=1024)
def _telling_parts(value: str) -> frozenset[str]:
    """The value, and its jumbled parts near either end, since test runners print long values cut short."""
    if len(value.split()) > 1:
        return frozenset([value])
    parts = re.findall(rf"[A-Za-z0-9]{{{_PART}}}", value[:_LONGEST_START])
    parts += [value[-_PART:]] * value[-_PART:].isalnum()
    words = r"\d+|[A-Z]+|[a-z]*+(?:[A-Z][a-z]{2,})*\d*"
    return frozenset([value, *(part for part in parts if not re.fullmatch(words, part))])


def log_holds_credential(
    pieces: Iterable[bytes], environ: Mapping[str, str], known: Iterable[str] = ()
) -> bool:
    """`holds_credential` for a log of any length, from a program that had these variables."""
    values, end_of_last = {*credential_values(environ), *known}, b""
    for piece in pieces:
        data = end_of_last + piece
        if holds_credential(os.fsdecode(data), values):
            return True
        end_of_last = data[-_OVERLAP:]
    return False


def credential_files_among(folder: str, names: Iterable[str]) -> list[str]:
    """The paths of a folder's files of credentials. Most names need no closer look than at their ends."""
    place = f"/{folder.lower()}/"
    if not any(each in place for each in (*_FOLDERS, "/proc/")):
        names = (
            name
            for name in names
            if (lowered := name.lower()).endswith(_NAME_ENDINGS) or lowered.startswith(_FILE_STARTS)
        )
    return list(filter(is_credential_file, (os.path.join(folder, name) for name in names)))


@lru_cache(maxsize=4096)
def is_credential_file(path: str) -> bool:
    """Whether a file of this name is made to hold credentials."""
    path = f"/{path.lower()}"
    is_named = path.endswith(_FILE_ENDINGS) or path.rpartition("/")[2].startswith(_FILE_STARTS)
    is_named = is_named or ("/proc/" in path and path.endswith("/environ"))
    is_inside = "/" in path[1:] and any(folder in path for folder in _FOLDERS)
    return (is_named or is_inside) and not path.endswith(_HARMLESS_ENDINGS)


def is_credential_variable(name: str, value: str) -> bool:
    return bool(re.search(_CREDENTIAL_NAME, name)) and not is_setting(value)


def credential_values(environ: Mapping[str, str]) -> set[str]:
    """The value of each variable that is named as a credential, in each of its spellings."""
    return {
        spelling
        for name, value in environ.items()
        if len(value.strip()) >= _SHORTEST_VALUE and is_credential_variable(name, value)
        for spelling in spellings(value)
    }


def spellings(value: str) -> set[str]:
    """A value as it is, and as JSON, an address or base64 would spell it."""
    from urllib.parse import quote  # Slow to import, and most hooks never come here.

    data = os.fsencode(value.strip() or value)
    # In a longer text, as in a header for basic authentication, the groups of three may start at any byte.
    groups = (data[start : start + (len(data) - start) // 3 * 3] for start in range(3))
    in_base64 = [base64.b64encode(each).decode() for each in groups if len(each) >= _SHORTEST_VALUE]
    return {os.fsdecode(data), json.dumps(value)[1:-1], quote(data), quote(data, safe=""), *in_base64}
