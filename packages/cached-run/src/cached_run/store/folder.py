"""The cache folder, its locks, and the sealed records in it.

.cached-run     marks the folder as ours
salt-UID        keys the hashes of variables, and seals every record
lock            one byte of it is locked for each run under way
statistics      hits, seconds saved, and how often each cause led to a miss
journal         what agents have done that no key can see
notices         hits that the model may not have been told of
schema          the config's JSON Schema
HASH.config     a checked config
HASH.tree       the stat cache of a project, or the files around or beyond a stored run
HASH.memo       an answer that took a slow library
HASH.last       a command's latest run, for `explain`
HASH.entry      a stored run, by its key
HASH.pulse      touched every second by the run under way for that key
HASH.log        a run's output
HASH.part       any of these while it is being written

None ends in `.json`, since formatters that don't read this folder's .gitignore would check it.
"""

import contextlib
import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Any, TypeVar

from cached_run import __version__
from reran_core.errors import UserError
from reran_core.files import read_bytes
from reran_core.state.sealed import seal, unseal

T = TypeVar("T")

# Raise this when a field of a stored record changes its meaning or its place.
_RECORD_FORMAT = 17
_MARK = ".cached-run"
_SALT_SIZE = 32
_LARGEST_RECORD = 512 * 1024 * 1024
_COMPANIONS = {
    ".gitignore": b"*\n",
    # Backup tools skip a folder with this file; the line is fixed by their convention.
    "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n",
}
_LONGEST_PAUSE_S = 0.05

# Closing any descriptor of a file would free all this process's locks on it, so each is opened once.
_descriptors: dict[str, int] = {}


def fingerprint(value: object, salt: bytes = b"") -> str:
    """A short hash of bytes, or of a value made of tuples, lists, strings and numbers."""
    data = value if isinstance(value, bytes) else ascii(value).encode()
    return blake2b(data, digest_size=12, key=salt).hexdigest()


class CacheFolder:
    def __init__(self, path: str, salt: bytes) -> None:
        self.path = path
        self.salt = salt
        self._seal = fingerprint(_RECORD_FORMAT, salt).encode()

    @classmethod
    def create(cls, place: str) -> "CacheFolder":
        """Open the cache, making or mending it first. Raises OSError if it can't be written."""
        path = _own_folder(place)
        os.makedirs(path, 0o700, exist_ok=True)
        os.close(os.open(os.path.join(path, _MARK), os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600))
        for name, content in _COMPANIONS.items():
            file = os.path.join(path, name)
            if not os.path.isfile(file) or os.lstat(file).st_size != len(content):
                _write(file, content, 0o644)
        if not (salt := _read_salt(path)):
            with locked(path, "salt", waits=lambda seconds: seconds < 5):
                if not _read_salt(path):
                    _write(_salt_file(path), os.urandom(_SALT_SIZE), 0o600)
            if not (salt := _read_salt(path)):
                raise PermissionError(0, "its files don't belong to you", path)
        return cls(path, salt)

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def read(self, name: str) -> bytes:
        """Empty for a file that is missing or can't be read."""
        try:
            return read_bytes(self.file(name), _LARGEST_RECORD)
        except UserError:
            return b""

    def load(self, name: str) -> Any:
        """None for a record that is missing, damaged, or not written here."""
        return unseal(self.read(name), self._seal)

    def save(self, name: str, value: Any) -> None:
        self.write(name, seal(value, self._seal))

    def remember(self, question: object, answer: Callable[[], T], *, may_save: bool = True) -> T:
        """What `answer` gave for this question before, or gives now. It must depend on nothing else."""
        name = f"{fingerprint((__version__, question))}.memo"
        saved: tuple[T] | None = self.load(name)
        if saved is None:
            saved = (answer(),)
            if may_save:
                with contextlib.suppress(OSError):
                    self.save(name, saved)
        return saved[0]

    def write(self, name: str, data: bytes) -> None:
        _write(self.file(name), data, 0o600)

    def remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.file(name))


def open_cache(place: str) -> CacheFolder | None:
    """The cache as it stands, if there is one. Writes nothing."""
    path = _own_folder(place)
    salt = _read_salt(path)
    return CacheFolder(path, salt) if salt else None


def describe_fault(error: Exception, cache_path: str) -> str:
    if isinstance(error, OSError):
        return f"the cache in {cache_path} can't be written ({error.strerror})"
    return str(error) if isinstance(error, UserError) else f"an internal error ({error!r})"


def _own_folder(place: str) -> str:
    """`place`, or a subfolder if it holds other files, which we would hide from git and from the key."""
    if os.path.lexists(os.path.join(place, _MARK)):
        return place
    try:
        names = os.listdir(place)
    except OSError:
        return place
    return place if not names or _MARK in names else _own_folder(os.path.join(place, "cached-run"))


def _salt_file(path: str) -> str:
    return os.path.join(path, f"salt-{os.geteuid()}")


def _read_salt(path: str) -> bytes | None:
    """The salt, mixed with its file's identity so that a cache from a clone or an archive is void."""
    try:
        status = os.lstat(_salt_file(path))
        salt = read_bytes(_salt_file(path), _SALT_SIZE)
    except (OSError, UserError):
        return None
    if len(salt) != _SALT_SIZE or status.st_uid != os.geteuid():
        return None
    return fingerprint((status.st_ino, status.st_mtime_ns), salt).encode()


def _write(file: str, data: bytes, mode: int) -> None:
    """Write a file whole or not at all. A link in the file's place is replaced, never followed."""
    temporary = os.path.join(os.path.dirname(file), f"{os.urandom(12).hex()}.part")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            stream.write(data)
        os.replace(temporary, file)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


@contextlib.contextmanager
def locked(folder: str, name: str, *, waits: Callable[[float], bool]) -> Iterator[bool]:
    """Hold a named lock, and yield whether that took a wait. The system frees it however a process ends.

    `waits` is asked with the seconds so far. Once it says no, or where locks don't work, this goes on
    without the lock.
    """
    if folder not in _descriptors:
        flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
        _descriptors[folder] = os.open(os.path.join(folder, "lock"), flags, 0o600)
    descriptor, offset = _descriptors[folder], int(fingerprint(name), 16) % 2**31
    began = time.monotonic()
    pause = 0.0
    while _is_held_elsewhere(descriptor, offset) and waits(time.monotonic() - began):
        pause = min(pause + 0.002, _LONGEST_PAUSE_S)
        time.sleep(pause)
    try:
        yield bool(pause)
    finally:
        with contextlib.suppress(OSError):
            fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, offset)


def _is_held_elsewhere(descriptor: int, offset: int) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EAGAIN)
    return False
