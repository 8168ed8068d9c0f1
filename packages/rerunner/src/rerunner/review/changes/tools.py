"""Changes to what the agent can do: MCP servers, hooks, permissions and the model."""

import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

from rerunner.review.changes.records import Action, Change, paired
from rerunner.setup.loading import words
from rerunner.setup.records import Context, Hook, McpServer, Permission
from rerunner.wording import quoted

_GRANTS = ("allow", "directory")
# The events, of any client, whose hooks can refuse what the agent is about to do.
_GUARDS = words(
    """PermissionRequest PreSkillShellCommand PreToolUse BeforeTool BeforeToolSelection beforeMCPExecution
    beforeReadFile beforeShellExecution beforeTabFileRead preToolUse subagentStart"""
)
_TARGET_KEYS = {"command", "args", "url", "httpUrl", "type"}
# How much more than by default a mode lets the agent do, by the whole setting or else by its value.
_LOOSENESS = {
    **dict.fromkeys(("sandbox.enabled=true", "tools.sandbox=true", "plan", "read-only", "untrusted"), -1),
    **dict.fromkeys(
        ("true", "acceptEdits", "auto", "auto_edit", "workspace-write", "hooksConfig.enabled=false"), 1
    ),
    **dict.fromkeys(("bypassPermissions", "danger-full-access", "never", "yolo"), 2),
}


def tool_changes(base: Context, head: Context) -> Iterator[Change]:
    yield from _server_changes(base, head)
    yield from _hook_changes(base, head)
    yield from _permission_changes(base, head)
    if holder := head.model or base.model:
        old, new = (side.model.name if side.model else None for side in (base, head))
        yield from model_change(old, new, holder.path)


def model_change(old: str | None, new: str | None, path: str) -> Iterator[Change]:
    if old != new:
        before, after = (quoted([name]) if name else "not set" for name in (old, new))
        detail = f"was {before}, is now {after}"
        yield Change(kind="model", action=_action(old, new), name=new or old or "", path=path, detail=detail)


def _action(old: object, new: object) -> Action:
    return Action.CHANGED if old and new else Action.ADDED if new else Action.REMOVED


def _server_changes(base: Context, head: Context) -> Iterator[Change]:
    for old, new in paired(*([(each.name, each) for each in side.mcp_servers] for side in (base, head))):
        if old and new:
            details = [f"was {_target(old)}, is now {_target(new)}"] if _target(old) != _target(new) else []
            if keys := _changed_keys(old.config, new.config):
                details.append(f"changed {quoted(keys)}")
        else:
            details = [f"added: {_target(new)}" if new else "removed"]
        if details and (server := new or old):
            yield Change(
                kind="mcp-server",
                action=_action(old, new),
                name=server.name,
                path=server.path,
                detail="; ".join(details),
                widens=old is None,
            )


def _target(server: McpServer) -> str:
    return f"{quoted([server.url or shlex.join(server.command)])} ({server.transport})"


def _changed_keys(old: dict[str, object], new: dict[str, object]) -> list[str]:
    """Names only: the values of `env` and `headers` are where credentials live."""
    keys = []
    for key in sorted((old.keys() | new.keys()) - _TARGET_KEYS):
        before, after = old.get(key, {}), new.get(key, {})
        if isinstance(before, dict) and isinstance(after, dict):
            keys += [f"{key}.{name}" for name in before | after if before.get(name) != after.get(name)]
        elif before != after:
            keys.append(key)
    return keys


def _hook_changes(base: Context, head: Context) -> Iterator[Change]:
    def by_effect(context: Context) -> dict[tuple[str, str, str], Hook]:
        return {(hook.event, hook.matcher, _runs(hook)): hook for hook in context.hooks}

    before, after = by_effect(base), by_effect(head)
    gone = [hook for key, hook in before.items() if key not in after]
    for new in (hook for key, hook in after.items() if key not in before):
        alike = (hook for hook in gone if hook.event == new.event)
        old = next((hook for hook in alike if _runs(hook) == _runs(new) or hook.matcher == new.matcher), None)
        if old is None:
            detail, widens = f"added, for {_matcher(new)}: {_runs(new)}", True
        elif old.matcher == new.matcher:
            detail, widens = f"for {_matcher(new)}, was {_runs(old)}, is now {_runs(new)}", False
        else:
            detail = f"{_runs(new)} was for {_matcher(old)}, is now for {_matcher(new)}"
            wider = _covers(new.matcher, old.matcher) and not _covers(old.matcher, new.matcher)
            widens = wider or _unguards(old, head)
        if old:
            gone.remove(old)
        yield Change(
            kind="hook", action=_action(old, new), name=new.event, path=new.path, detail=detail, widens=widens
        )
    for old in gone:
        detail = f"removed, for {_matcher(old)}: {_runs(old)}"
        widens = _unguards(old, head)
        yield Change(
            kind="hook", action=Action.REMOVED, name=old.event, path=old.path, detail=detail, widens=widens
        )


def _unguards(old: Hook, head: Context) -> bool:
    """Whether it is a guard that no longer sees some of the calls that it saw."""
    if old.event not in _GUARDS:
        return False
    kept = [hook.matcher for hook in head.hooks if hook.event == old.event and _runs(hook) == _runs(old)]
    return not kept or not any(_covers(matcher, old.matcher) for matcher in (*kept, "|".join(kept)))


def _runs(hook: Hook) -> str:
    what = quoted([hook.command if hook.args is None else shlex.join([hook.command, *hook.args])])
    return what if hook.type == "command" else f"{hook.type} {what}"


def _matcher(hook: Hook) -> str:
    return quoted([hook.matcher]) if hook.matcher else "everything"


def _covers(wide: str, narrow: str) -> bool:
    return wide in ("", "*", ".*") or set(wide.split("|")) >= set(narrow.split("|"))


def _permission_changes(base: Context, head: Context) -> Iterator[Change]:
    before, after = ({(each.effect, each.rule): each for each in side.permissions} for side in (base, head))
    added = [each for key, each in after.items() if key not in before]
    gone = [each for key, each in before.items() if key not in after]
    replaced: set[Permission] = set()

    def change(permission: Permission, action: Action, detail: str, widens: bool) -> Change:
        name, path = permission.rule, permission.path
        return Change(kind="permission", action=action, name=name, path=path, detail=detail, widens=widens)

    for new in added:
        old = next((each for each in gone if each not in replaced and _replaces(new, each)), None)
        loose = _looseness(new) > _looseness(old)
        if old is None:
            yield change(new, Action.ADDED, f"added to `{new.effect}`", new.effect in _GRANTS or loose)
            continue
        replaced.add(old)
        if old.rule == new.rule:
            widens = new.effect == "allow" or old.effect == "deny"
            yield change(new, Action.CHANGED, f"moved from `{old.effect}` to `{new.effect}`", widens)
        else:
            widens = loose if new.effect == "mode" else _includes(new, old) == (new.effect in _GRANTS)
            yield change(new, Action.CHANGED, f"replaces {quoted([old.rule])} in `{new.effect}`", widens)
    for old in gone:
        if old not in replaced:
            widens = old.effect in ("ask", "deny") or _looseness(old) < 0
            yield change(old, Action.REMOVED, f"removed from `{old.effect}`", widens)


def _looseness(permission: Permission | None) -> int:
    if permission is None or permission.effect != "mode":
        return 0
    return _LOOSENESS.get(permission.rule, _LOOSENESS.get(permission.rule.partition("=")[2], 0))


def _replaces(new: Permission, old: Permission) -> bool:
    if new.effect != old.effect:
        return new.rule == old.rule
    if new.effect == "mode":
        return new.rule.partition("=")[0] == old.rule.partition("=")[0]
    return _includes(new, old) or _includes(old, new)


def _includes(wide: Permission, narrow: Permission) -> bool:
    """`Bash` and `Bash(git:*)` both include `Bash(git push:*)`."""
    pattern = wide.rule.replace(":*)", "*)").replace("[", "[[]")
    return narrow.rule.startswith(f"{wide.rule}(") or fnmatchcase(narrow.rule, pattern)
