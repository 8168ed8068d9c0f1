"""The credentials that a command could print with nothing beside them to give them away."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from functools import lru_cache

from reran_core.errors import UserError
from reran_core.files import read_bytes
from reran_core.secrets.masking import is_real, scan
from reran_core.secrets.plain_words import CREDENTIAL, NO_SECRET, PASSWORD, is_a_services_key, may_be_password
from reran_core.secrets.project_files import credential_files, in_folder
from reran_core.secrets.storing import is_credential_variable
from reran_core.secrets.values import is_generated, is_literal, is_sample, looks_chosen
from reran_core.text import decode_lossy

_LARGEST_FILE = 64 * 1024
_SHORTEST_CHOSEN, _SHORTEST_WORD = 8, 12
_SHORTEST_FILE = 24
_SETTING = r"""(?m)^(?:export )?([^\s=#]+) ?= ?["']?([^\r\n"']*?)["']?(?: #.*)?\r?$"""
# A file's only word, and the last field of a line in `.pgpass`.
_ALONE = r"(?m)(?:\A(?=[^\s=:]++\Z)|^(?:[^\s:=]++:){4})([^\s=:]++)\r?$"
# A search of a large project serves for a while, and so takes under a hundredth of the time.
_FEW_FOLDERS, _PAUSE_PER_FOLDER_S = 20, 0.001

_searches: dict[str, tuple[float, set[str]]] = {}


def known_credentials(cwd: str, root: str, env: Mapping[str, str], *, afresh: bool = True) -> set[str]:
    """The values of the variables named as credentials, and what the project's files for them hold.

    Without `afresh`, what this process found in other folders a moment ago will do.
    """
    due, known = _searches.get(root, (0.0, set()))
    if afresh or time.monotonic() >= due:
        files, folders = credential_files(root)
        known = _held_by(files)
        pause = (len(folders) + len(files) - _FEW_FOLDERS) * _PAUSE_PER_FOLDER_S
        _searches[root] = (time.monotonic() + pause, known)
    near = _held_by(file for folder in {cwd, root} for file in in_folder(folder).files)
    # A local database's password is often the project's name, which is in every path.
    return {value for value in (*known, *near, *in_variables(env)) if value not in cwd}


def in_variables(env: Mapping[str, str]) -> set[str]:
    return {value for name, value in env.items() if _is_telling(name, value)}


def _held_by(files: Iterable[str]) -> set[str]:
    texts = list(map(text_of, files))
    wholes = (text for text in texts if len(text) >= _SHORTEST_FILE)
    return {*wholes, *(value for text in texts for value in values_in(text))}


def text_of(file: str) -> str:
    """Nothing for a named pipe, which a password manager may serve, or for a key that its form gives away."""
    try:
        data = read_bytes(file, _LARGEST_FILE) if os.path.isfile(file) else b""
    except UserError:
        return ""
    return "" if data.startswith(b"-----BEGIN") else decode_lossy(data).strip()


@lru_cache(maxsize=256)
def values_in(text: str) -> frozenset[str]:
    """The credentials in the text of a file that is made for them."""
    settings = re.findall(_SETTING, text)
    values = {value for name, value in settings if _is_telling(name, value)}
    found = [text[secret.start : secret.end] for secret in scan(text) if is_real(secret, text)]
    found += re.findall(_ALONE, text)
    values.update(value for value in found if looks_chosen(value) or may_be_password(value))
    # A word that is also the name of the user or of the database turns up everywhere as that.
    names = {value for name, value in settings if re.search(r"(?i)(?:USER|NAME|DB|DATABASE|HOST)$", name)}
    unnamed = (value for value in (text, *(value for _, value in settings)) if len(value.split()) == 1)
    return frozenset(values - names).union(
        each for each in unnamed if is_generated(each) and not is_sample(each)
    )


@lru_cache(maxsize=1024)
def _is_telling(name: str, value: str) -> bool:
    """Whether a variable is a credential, with a value that wouldn't turn up by chance."""
    value = value.replace(".", "-") if re.search(PASSWORD, name.lower()) else value  # It is no code here.
    if not is_credential_variable(name, value) or is_sample(value) or not is_literal(value):
        return False
    if len(value) >= _SHORTEST_WORD or (len(value) >= _SHORTEST_CHOSEN and looks_chosen(value)):
        return True
    # `SORT_KEY=title` is a setting.
    is_sure = re.search(f"{PASSWORD}|{CREDENTIAL}|^pass$", name.lower()) and not re.search(
        NO_SECRET, name.lower()
    )
    return bool(is_sure or is_a_services_key(name.lower())) and may_be_password(value)
