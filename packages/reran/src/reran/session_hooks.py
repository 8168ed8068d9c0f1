"""Other hooks that only one session has, so that no settings file tells of them.

They are noted with the project. The shell functions, `doctor` and `accept-hooks` can't see them otherwise.
"""

import contextlib
import os
from collections.abc import Iterable

import msgspec

from reran.store.project import ProjectData
from reran_core.clients.events import Adapter, Loading, Origin, OtherHook, Tool
from reran_core.secrets import mask_command

UNSEEN_HOOK = OtherHook("a place that reran can't read", "whatever changed a result on its way to the model")
_ANSWERED: tuple[Tool, ...] = ("shell", "read", "search")


class SessionHook(msgspec.Struct, frozen=True, omit_defaults=True):
    client: str
    tool: Tool
    hook: OtherHook
    stands_for: Loading | None = None
    """Then `hook` is a stand-in, which counts until a later line says that the real ones are known."""
    is_known: bool = False


def note_hooks(project: ProjectData, origin: Origin, tool: Tool, hooks: Iterable[OtherHook]) -> None:
    _add(project, origin.session, (SessionHook(origin.client, tool, hook) for hook in hooks))


def note_loading(project: ProjectData, loading: Loading) -> None:
    loading = msgspec.structs.replace(loading, what=mask_command(loading.what))
    origin, hook = loading.origin, OtherHook(loading.what, f"any hook of {loading.what}")
    _add(project, origin.session, (SessionHook(origin.client, tool, hook, loading) for tool in _ANSWERED))


def note_loaded(project: ProjectData, adapter: Adapter, origin: Origin, call_id: str) -> None:
    """Put the real hooks in the place of each stand-in, as far as the transcript has named them by now."""
    waiting = [(each, each.stands_for) for each in _read(project, origin.session) if each.stands_for]
    if waiting and os.path.exists(origin.transcript):
        adapter.wait_for_call(origin, call_id)
    for stand_in, loading in waiting:
        if (hooks := adapter.loaded_hooks(loading, stand_in.tool)) is not None:
            note_hooks(project, origin, stand_in.tool, hooks)
            _add(project, origin.session, [msgspec.structs.replace(stand_in, is_known=True)])


def noted_hooks(project: ProjectData, client: str, tool: Tool, session: str | None = None) -> list[OtherHook]:
    """Those of one session, or of all that are still on record."""
    return [each.hook for each in _read(project, session) if (each.client, each.tool) == (client, tool)]


def _add(project: ProjectData, session: str, noted: Iterable[SessionHook]) -> None:
    masked = (
        msgspec.structs.replace(each, hook=OtherHook(each.hook.file, mask_command(each.hook.action)))
        for each in noted
    )
    project.add_to_list("hooks", session, (msgspec.json.encode(each).decode() for each in masked))


def _read(project: ProjectData, session: str | None) -> list[SessionHook]:
    noted = []
    for line in project.read_list("hooks", session):
        with contextlib.suppress(msgspec.MsgspecError):
            noted.append(msgspec.json.decode(line, type=SessionHook))
    known = {(each.stands_for, each.tool) for each in noted if each.is_known}
    return [each for each in noted if (each.stands_for, each.tool) not in known]
