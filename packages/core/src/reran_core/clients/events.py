"""What any client tells a hook, and what a hook may reply, in words that belong to no client."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from reran_core.clients.facts import Abilities as Abilities
from reran_core.clients.facts import Environment as Environment

Tool = Literal["shell", "read", "search", "edit", "other"]
Payload = dict[str, Any]


class Origin(Struct, frozen=True, kw_only=True):
    """Where an event comes from. `session` and `agent` together name the reader."""

    client: str
    session: str
    cwd: str
    agent: str = ""
    prompt: str = ""
    """Names the current user prompt, in a client whose user can rewind to an earlier one."""
    transcript: str = ""


class ClientCall(Struct, frozen=True, kw_only=True):
    id: str
    """Empty where the client gives none."""
    tool: Tool
    command: str
    """The command line; for another tool, a short description such as `Read src/app.py`."""
    background: bool = False
    path: str = ""
    """The file or folder of a tool that reads, edits or searches."""
    pattern: str = ""
    """What a search looks for."""
    is_excerpt: bool = False
    """A read of some lines only, or a search that asks for the lines around each hit."""
    is_numbered: bool = True
    """False for a read or a search whose output has no line numbers."""
    written_tests: tuple[str, ...] = ()
    """The names of the tests in an edit's text."""


class Result(Struct, frozen=True, kw_only=True):
    output: str
    """The text as the client would show it, so a read has its line numbers."""
    exit_status: int | None
    finished: bool = True
    """False if cancelled, timed out, killed or sent to the background."""
    still_running: bool = False
    seconds: float = 0
    partial: bool = False
    """`output` is not all that the command printed."""
    visible_bytes: int | None = None
    """How much the model would get, where the client cuts the output after the hook."""
    change: Literal["replace", "trim", "none"] = "replace"
    """What a reply can do to this result."""
    has_copy: bool = False
    """The client may show the model an untouched copy instead, so no saving can be claimed."""
    longest_reply: int | None = None
    """The client would cut a replacement of more bytes."""


class Emptied(Struct, frozen=True):
    """The reader's context is new, or is being compacted."""

    origin: Origin


class Prompted(Struct, frozen=True):
    """The user spoke or resumed, and may have rewound first."""

    origin: Origin


class Retained(Struct, frozen=True):
    """Of all results so far, only those of these calls are still in the reader's context."""

    origin: Origin
    call_ids: frozenset[str]


class Shared(Struct, frozen=True):
    """From here on, the calls of several readers may come under this one name."""

    origin: Origin


class Loading(Struct, frozen=True):
    """The client is about to load something that may bring hooks, and will say only later what it was."""

    origin: Origin
    what: str
    cause: str
    """The id of the call or prompt that asks for it."""


class Starting(Struct, frozen=True):
    origin: Origin
    call: ClientCall
    may_skip: bool = True
    """False where a denial would stop more than this call."""


class Finished(Struct, frozen=True):
    origin: Origin
    call: ClientCall
    result: Result


class Delivered(Struct, frozen=True):
    """Proof that the model got `text`, after every hook and the client's own cuts."""

    origin: Origin
    call: ClientCall
    text: str
    was_hooked: bool = False
    """The call is known only by its id, and an earlier event should have said what it was."""


class Received(Struct, frozen=True):
    """Every finished call of the reader has reached the model as the hook left it."""

    origin: Origin


Event = Emptied | Prompted | Retained | Shared | Loading | Starting | Finished | Delivered | Received


class Skip(Struct, frozen=True, tag=True):
    """Don't run the call; `reason` is its answer."""

    reason: str


class Replace(Struct, frozen=True, tag=True):
    text: str


class Trim(Struct, frozen=True, tag=True):
    """Keep the lines `start:stop` of the result, and show `note` beside it."""

    start: int
    stop: int
    note: str


class Rewrite(Struct, frozen=True, tag=True):
    """Run this line in place of the command."""

    command: str


Reply = Skip | Replace | Trim | Rewrite


class OtherHook(Struct, frozen=True):
    """A hook that isn't ours."""

    file: str
    action: str
    """Its command, address or tool."""


class Sample(Struct, frozen=True):
    """The payloads of one successful shell call, with which `doctor` tries a hook."""

    before: Payload
    after: Payload


class Adapter(Struct, frozen=True, kw_only=True):
    """What takes code to know of one client: its payloads, its transcript and its settings."""

    name: str
    abilities: Abilities
    read_events: Callable[[Payload, Environment], list[Event]]
    """Gives no events for a payload that isn't this client's; may raise on a malformed one."""
    write_reply: Callable[[Payload, Reply], Payload]
    wait_for_call: Callable[[Origin, str], bool] = lambda origin, call_id: True
    """For a transcript that is written late: wait a moment for it to reach a call. False if it hasn't."""
    still_held: Callable[[Origin, Mapping[str, str]], set[str] | None] | None = None
    """Which results of earlier prompts (call id to opening text) are still in context, if that is known."""
    last_compaction: Callable[[Origin, int], tuple[float, int]] = lambda origin, cursor: (0, cursor)
    """The time of the latest compaction in the transcript past a cursor (or 0), and the next cursor."""
    unheard_calls: Callable[[Origin, int, Callable[[str], bool]], tuple[list[ClientCall], int]] = (
        lambda origin, cursor, is_known: ([], cursor)
    )
    """Calls with a result in the transcript past a cursor and an id that isn't known, and the next cursor."""
    other_hooks: Callable[[str, Tool, Environment], Sequence[OtherHook]] = lambda cwd, tool, env: ()
    """The hooks that may also replace a tool's output in a folder."""
    session_hooks: Callable[[Origin, Tool, Environment], Sequence[OtherHook]] = lambda origin, tool, env: ()
    """Further such hooks that only this session has, as from a flag. It takes a hook's own environment."""
    loaded_hooks: Callable[[Loading, Tool], Sequence[OtherHook] | None] = lambda loading, tool: None
    """Those that a `Loading` has brought. None while that isn't known."""
    delivers_verbatim: bool = False
    """A command's output reaches the model as hooks saw it, unless it is cut or one of them changes it."""
    visible_bytes: Callable[[int, bool], int] = lambda size, failed: size
    """How much of a command's output, by its size and whether it failed, reaches the model."""
    sample: Callable[[str, str, str, str], Sample] | None = None
    """Takes a scratch project, a call id, a command and its output. May write files into the project."""
    obstacles: Callable[[str, str | None, Environment], list[str]] = lambda product, project, env: []
    """Why a product's installed hooks would not run in a project, each with its remedy."""
    sandbox_obstacles: Callable[[str, Environment, Sequence[str], Sequence[str]], list[str] | None] = (
        lambda project, env, reads, writes: None
    )
    """Why a sandboxed command can't read all of some paths, or write to one of others. None: no sandbox."""
    wired_otherwise: Callable[[str, str, Environment], str | None] = lambda product, project, env: None
    """How a product is wired in a project, if by other means than `init`."""
    recall: str = ""
    """How the model gets an original, with `{}` for the handle, if not by `reran show`."""
