"""The ways in which a change to a CI workflow keeps rerunner from judging a pull request."""

import re
from collections.abc import Iterator

from reran_core.text import decode_lossy
from rerunner.git import Tree
from rerunner.setup.yaml_values import YamlError, parse_yaml
from rerunner.wording import quoted

_PIPELINE_FILES = (".gitlab-ci.yml", ".gitlab/rerunner.yml")
_EXCUSES = re.compile(
    rb"(?:- )?(?:if|when|changes|only|except|paths(?:-ignore)?|continue-on-error|allow_failure):"
)
_RUNS_RERUNNER = re.compile(rb"(?m)^[^#\n]*\brerunner (?:ci|diff|check|run|report)\b")
_PULL_REQUEST_TYPES = ("opened", "synchronize", "reopened")
# The events that gate a merge, and the types that bring new code to judge.
_GATING = {
    "pull_request": _PULL_REQUEST_TYPES,
    "pull_request_target": _PULL_REQUEST_TYPES,
    "merge_group": ("checks_requested",),
}

Filters = dict[str, set[str]]


def workflow_loosenings(base: Tree, head: Tree) -> Iterator[str]:
    for path in (*base.under(".github/workflows"), *_PIPELINE_FILES):
        before, after = (side.read(path) or b"" for side in (base, head))
        if before == after:
            continue
        old, new = ({line.strip() for line in text.splitlines()} for text in (before, after))
        if any(b"rerunner" in line and not line.startswith(b"#") for line in old - new):
            yield f"{quoted([path])} changes or removes a line that runs rerunner."
        elif old and "rerunner" in path and any(map(_EXCUSES.match, new - old)):
            yield f"{quoted([path])} has a new condition for running rerunner, or lets it fail."
        elif path not in _PIPELINE_FILES and _RUNS_RERUNNER.search(before):
            yield from (f"{quoted([path])} {loss}." for loss in _lost_triggers(before, after))


def _lost_triggers(before: bytes, after: bytes) -> Iterator[str]:
    try:
        old = _triggers(before)
    except YamlError:
        return
    try:
        new = _triggers(after)
    except YamlError as error:
        yield "is now too large to tell when it runs" if error.past_limit else "is no longer valid YAML"
        return
    for event in [event for event in old if event in _GATING] or old.keys() & {"push"}:
        if event not in new:
            yield f"no longer runs on `{event}`"
        elif narrowed := list(_narrowed(event, old[event], new[event])):
            yield f"narrows when it runs on `{event}`, with {quoted(narrowed)}"


def _triggers(data: bytes) -> dict[str, Filters]:
    workflow = parse_yaml(decode_lossy(data))
    events = workflow.get("on") if isinstance(workflow, dict) else None
    if not isinstance(events, dict):
        return {event: {} for event in sorted(_names(events))}
    return {
        event: {key: _names(value) for key, value in filters.items()} if isinstance(filters, dict) else {}
        for event, filters in events.items()
    }


def _names(value: object) -> set[str]:
    return set(map(str, value)) if isinstance(value, list) else set() if value is None else {str(value)}


def _narrowed(event: str, old: Filters, new: Filters) -> Iterator[str]:
    usual = set(_GATING.get(event, ()))
    if usual & (old.get("types") or usual) - (new.get("types") or usual):
        yield "types"
    for key in ("branches", "paths"):
        was, now = old.get(key) or {"**"}, new.get(key) or {"**"}
        dropped = "**" not in now and any(not pattern.startswith("!") for pattern in was - now)
        if dropped or any(pattern.startswith("!") for pattern in now - was):
            yield key
        if new.get(f"{key}-ignore", set()) - old.get(f"{key}-ignore", set()):
            yield f"{key}-ignore"
