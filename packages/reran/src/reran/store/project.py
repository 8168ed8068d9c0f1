"""What reran keeps for one project: the originals behind its handles, and a few one-line notes."""

import contextlib
import os
import re
from dataclasses import dataclass
from typing import Literal

from reran.store.home import PRIVATE_FILE, count_stored, fingerprint, make_private_folder
from reran_core.files import write_atomically

HANDLE_LENGTH = 10
PROJECTS = "projects-v1"

Note = Literal["accepted-filters", "allow-tests", "last-write", "latest-session"]


def handle_of(output: str) -> str:
    return fingerprint(output)[:HANDLE_LENGTH]


@dataclass(frozen=True)
class ProjectData:
    home: str
    root: str

    @property
    def folder(self) -> str:
        return os.path.join(self.home, PROJECTS, fingerprint(self.root))

    def keep_output(self, output: str) -> None:
        """Store an original under `handle_of(output)`. Raises OSError if that can't be done."""
        handle = handle_of(output)
        path = os.path.join(make_private_folder(os.path.join(self.folder, "outputs")), handle)
        if (stored := self.read_output(handle)) is None:
            data = output.encode(errors="surrogatepass")
            write_atomically(path, data, PRIVATE_FILE)
            count_stored(self.home, len(data))
        elif stored == output:
            os.utime(path)
        else:
            raise FileExistsError(path)

    def read_output(self, handle: str) -> str | None:
        """The original, or None if it is unknown here, pruned or damaged."""
        if not re.fullmatch(r"[0-9a-f]+", handle):
            return None
        try:
            with open(os.path.join(self.folder, "outputs", handle), "rb") as stream:
                output = stream.read().decode(errors="surrogatepass")
        except (OSError, UnicodeDecodeError):
            return None
        return output if handle_of(output) == handle else None

    def handles(self) -> list[str]:
        """Of all stored outputs, newest first."""
        found = []
        with (
            contextlib.suppress(FileNotFoundError),
            os.scandir(os.path.join(self.folder, "outputs")) as files,
        ):
            for file in files:
                with contextlib.suppress(FileNotFoundError):
                    found.append((file.stat().st_mtime, file.name))
        return [name for _, name in sorted(found, reverse=True) if len(name) == HANDLE_LENGTH]

    def read_note(self, note: Note) -> str:
        with contextlib.suppress(FileNotFoundError), open(os.path.join(self.folder, note), "rb") as stream:
            return stream.read().decode(errors="replace")
        return ""

    def write_note(self, note: Note, text: str) -> None:
        write_atomically(os.path.join(make_private_folder(self.folder), note), text.encode(), PRIVATE_FILE)
