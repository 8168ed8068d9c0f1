"""Where Python goes another way with a module's bytecode than with the module itself."""

import contextlib
import os
import re
import struct
import warnings

_HEADER = 16
_UNCHECKED = b"\1"  # The flag of bytecode that Python takes whatever its module says.
_OF_A_MODULE = re.compile(r"(.*?)(?:/__pycache__)?/([^/.]+)\.[^/]*\.pyc")


def module_of(bytecode: str) -> str:
    """Empty for any other file."""
    found = _OF_A_MODULE.fullmatch(bytecode.removeprefix(os.environ.get("PYTHONPYCACHEPREFIX", "")))
    return f"{found[1]}/{found[2]}.py" if found else ""


def holds_more_than_bytecode(folder: str) -> bool:
    """Whether this is a folder for bytecode in which something else was put."""
    try:
        return folder.endswith("/__pycache__") and not all(
            each.endswith(".pyc") for each in os.listdir(folder)
        )
    except OSError:
        return True


def warns_when_compiled(file: str) -> bool:
    """Python gives such a warning only while it has no bytecode for the module."""
    with (
        warnings.catch_warnings(record=True, action="always") as given,
        contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        if file.endswith(".py"):
            with open(file, "rb") as module:
                compile(module.read(), file, "exec", dont_inherit=True)
    return bool(given)


def doubtful_bytecode(file: str) -> list[str]:
    """The bytecode that Python would take for this module's, though the module has changed since.

    Python tells a module's versions apart by size and whole seconds, and so can miss an edit.
    """
    found = []
    folder, name = os.path.split(file)
    prefix = os.environ.get("PYTHONPYCACHEPREFIX")
    with contextlib.suppress(OSError):
        if name.endswith(".py"):
            module, kept_in = os.stat(file), f"{prefix}{folder}" if prefix else f"{folder}/__pycache__"
            version = struct.pack("<II", int(module.st_mtime) % 2**32, module.st_size % 2**32)
            for each in (each for each in os.listdir(kept_in) if each.startswith(name.removesuffix("py"))):
                with open(os.open(f"{kept_in}/{each}", os.O_RDONLY | os.O_NONBLOCK), "rb") as bytecode:
                    is_older = os.fstat(bytecode.fileno()).st_mtime_ns <= module.st_ctime_ns
                    header = bytecode.read(_HEADER)
                    if is_older and (header.endswith(version) or header[4:5] == _UNCHECKED):
                        found.append(f"{kept_in}/{each}")
    return found
