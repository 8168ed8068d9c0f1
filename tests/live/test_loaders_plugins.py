"""rerunner's reading of plugins and marketplaces, against the real Claude Code."""

import json
import re

import pytest

from rerunner.clients.claude_code.manifests import ENTRY_KEYS, MANIFEST_KEYS, METADATA, SHAPE
from rerunner.clients.claude_code.marketplaces import RESERVED_NAMES
from rerunner.setup.records import ProblemKind, When
from tests.live.loaders.comparison import Case, hook, markers, named, predict, skill, touch
from tests.support.repo import CHECKOUT

pytestmark = pytest.mark.live

STARTS = {"SessionStart": hook("NAME_hook")}
USUAL = {
    "skills/s/SKILL.md": skill("NAME_skill"),
    "commands/c.md": skill("NAME_command"),
    "agents/a.md": skill("NAME_agent"),
    "hooks/hooks.json": {"hooks": STARTS},
    ".mcp.json": {"mcpServers": {"m": touch("NAME_server")}},
    "x/k/SKILL.md": skill("NAME_other_skill"),
    "xc/d.md": skill("NAME_other_command"),
    "xa/b.md": skill("NAME_other_agent"),
    "h.json": {"hooks": {"SessionStart": hook("NAME_other_hook")}},
    "m.json": {"mcpServers": {"n": touch("NAME_other_server")}},
}
OTHERS = {"skills": "./x", "commands": "./xc", "agents": ["./xa/b.md"], "mcpServers": "./m.json"}
INLINE = {"hooks": {"SessionStart": hook("NAME_inline")}, "mcpServers": {"i": touch("NAME_inline_server")}}
NO_TYPE = [{"hooks": [{"type": "json"}]}]
# The manifest's keys or its whole text, and the files that differ from the usual.
SOUND = {
    "plain": ({}, {}),
    "bom": ('\ufeff{"name": "bom"}', {}),
    "odd-keys": ({"future": 1, "author": "me", "repository": {}, "keywords": "a", "description": None}, {}),
    "elsewhere": (OTHERS | {"hooks": "./h.json"}, {}),
    "one-by-one": ({"skills": ["./x/k"], "commands": ["./xc/d.md"]}, {}),
    "at-root": ({"skills": "."}, {"SKILL.md": skill("NAME_root")}),
    "root-unused": ({}, {"SKILL.md": skill("NAME_root")}),
    "root-alone": ({}, {"SKILL.md": skill("NAME_root"), "skills/s/SKILL.md": None}),
    "beside": ({}, {"k/SKILL.md": skill("NAME_beside"), "skills/s/SKILL.md": None}),
    "beside-named": ({"skills": "./"}, {"k/SKILL.md": skill("NAME_beside"), "skills/s/SKILL.md": None}),
    "hooks-twice": ({"hooks": "./hooks/hooks.json"}, {}),
    "inline": (INLINE, {".mcp.json": {"m": touch("NAME_unwrapped")}}),
    "described": (
        {
            "commands": {
                "a": {"source": "./xc/d.md", "description": "MK_NAME_a"},
                "b": {"content": "x", "description": "MK_NAME_b"},
            }
        },
        {},
    ),
    "odd-files": (
        {},
        {
            "skills/g/deep/SKILL.md": skill("NAME_deep"),
            ".claude-plugin/commands/e.md": skill("NAME_inside"),
            "skills/low/skill.md": skill("NAME_low"),
            "skills/scoped/SKILL.md": skill("", "description: MK_NAME_scoped\npaths: src/**\n"),
            "commands/ns/d.md": skill("NAME_nested"),
            "commands/sk/SKILL.md": skill("NAME_command_skill"),
            "commands/sk/part.md": skill("NAME_part"),
            "agents/x/y.md": skill("NAME_nested_agent"),
            "agents/nameless.md": skill("", "description: MK_NAME_nameless\n"),
        },
    ),
}
FAULTY = {
    "bad-json": ("{", {}),
    "no-name": ("{}", {}),
    "space": ({"name": "a b"}, {}),
    "version": ({"version": 1}, {}),
    "agent-folder": ({"agents": "./xa"}, {}),
    "no-dot": ({"skills": "x"}, {}),
    "skill-tables": ({"skills": [{"path": "./x/k"}]}, {}),
    "command-tables": ({"commands": [{"name": "d", "path": "./xc/d.md"}]}, {}),
    "null": ({"hooks": None}, {}),
    "hooks-no-dot": ({"hooks": "h.json"}, {}),
    "servers-no-dot": ({"mcpServers": "m.json"}, {}),
    "gone": ({"skills": ["./gone"], "commands": ["./gone.md"], "agents": ["./gone.md"]}, {}),
    "hooks-gone": ({"hooks": "./gone.json"}, {}),
    "outside": ({"skills": "./../plain/x"}, {}),
    "no-wrapper": ({}, {"hooks/hooks.json": STARTS}),
    "two-wrappers": ({"hooks": {"hooks": INLINE["hooks"]}}, {}),
    "bad-hook": ({}, {"hooks/hooks.json": {"hooks": STARTS | {"Stop": NO_TYPE}}}),
    "bad-guard": ({}, {"hooks/hooks.json": {"hooks": STARTS | {"PreToolUse": NO_TYPE}}}),
    "bad-files": ({}, {"hooks/hooks.json": "\ufeff" + json.dumps({"hooks": STARTS}), ".mcp.json": "{"}),
}
# Whether the plugin has a manifest, and its entry's keys.
ENTRIES = {
    "plain": (True, {}),
    "bare": (False, {"source": "bare"}),
    "more": (False, {"strict": False, "skills": ["./x/k", "./gone"]}),
    "both": (True, OTHERS),
    "servers": (False, {"mcpServers": "./m.json", "hooks": "./h.json"}),
    "inline": (False, INLINE),
    "conflict": (True, {"strict": False, "skills": ["./x/k"]}),
    "no-dot": (True, {"source": "p/no-dot"}),
    "agent-folder": (False, {"agents": ["./xa"]}),
    "author": (False, {"author": "me"}),
    "nameless-author": (False, {"author": {}}),
    "description": (False, {"description": 1}),
    "keywords": (False, {"keywords": "a"}),
    "repository": (False, {"repository": {}}),
    "missing": (True, {"source": "./p/gone"}),
    "root": (False, {"source": "./", "strict": False, "skills": ["./skills/a"]}),
}


def plugin(name, manifest, files):
    manifest = {"name": name} | manifest if isinstance(manifest, dict) else manifest
    files = USUAL | {".claude-plugin/plugin.json": manifest} | files
    return named(name, {f"p/{name}/{path}": text for path, text in files.items() if text is not None})


def assert_the_same_loads(context, run, repo):
    listed = [each for each in context.listings if ":" in each.name]
    assert markers(run.turns[0].text) == markers(*(f"{each.listed}" for each in listed))
    commands = json.dumps([each.command for each in (*context.hooks, *context.mcp_servers)])
    assert {file.name for file in repo.path.rglob("RAN_*")} == set(re.findall(r"RAN_\w+", commands))
    start = next(event for event in run.events if event.get("subtype") == "init")
    assert {each.name for each in listed} == {
        name for name in (*start["slash_commands"], *start["agents"]) if ":" in name
    }


def broken(context):
    warnings = (
        ProblemKind.SKILL_SPEC,
        ProblemKind.DROPPED_DEFINITION,
        ProblemKind.IGNORED_SETTING,
        ProblemKind.UNKNOWN_KEY,
    )
    sure = (problem for problem in context.problems if problem.kind not in warnings and not problem.doubtful)
    return {problem.path.split("/")[1] for problem in sure}


def test_what_each_plugin_loads(claude, repo):
    plugins = SOUND | FAULTY
    files = {path: text for name, parts in plugins.items() for path, text in plugin(name, *parts).items()}
    context = predict(repo, "claude-code", Case(files))
    run = claude.run(args=[word for name in plugins for word in ("--plugin-dir", f"p/{name}")])
    assert_the_same_loads(context, run, repo)
    assert broken(context) == set(FAULTY)
    assert context.start_tokens == 0


@pytest.mark.parametrize(
    "name", ["plain", "elsewhere", "inline", "no-name", "agent-folder", "gone", "no-wrapper", "bad-guard"]
)
def test_the_validator_refuses_the_same_plugins(claude, repo, name):
    context = predict(repo, "claude-code", Case(plugin(name, *(SOUND | FAULTY)[name])))
    validated = claude.launch(claude.executable, "plugin", "validate", f"p/{name}")
    assert bool(validated.returncode) == bool(broken(context)), validated.stdout


def test_a_marketplace_that_the_project_enables(claude, repo):
    entries = [
        {"name": name, "source": f"./p/{name}"} | named(name, keys) for name, (_, keys) in ENTRIES.items()
    ]
    files = {
        "skills/a/SKILL.md": skill("picked"),
        "skills/b/SKILL.md": skill("not_picked"),
        ".claude-plugin/marketplace.json": {
            "name": "shop",
            "owner": {"name": "o"},
            "metadata": {"pluginRoot": "./p"},
            "plugins": entries,
        },
        ".claude/settings.json": {
            "extraKnownMarketplaces": {"shop": {"source": {"source": "directory", "path": "./"}}},
            "enabledPlugins": {f"{name}@shop": True for name in ENTRIES},
        },
    }
    for name, (has_manifest, _) in ENTRIES.items():
        files |= plugin(name, {} if has_manifest and name not in ("no-dot", "missing") else None, {})
    context = predict(repo, "claude-code", Case(files))
    claude.trust_project()
    claude.run()  # The first session only installs the marketplace.
    assert_the_same_loads(context, claude.run(), repo)
    assert all((each.when is When.START) == (":" in each.name) for each in context.listings)
    assert claude.launch(claude.executable, "plugin", "validate", ".").returncode == 1


@pytest.mark.parametrize("keys", [{}, {"name": "a b"}, {"owner": "me"}, {"owner": {}}])
def test_which_marketplaces_can_be_added(claude, repo, keys):
    marketplace = {"name": "shop", "owner": {"name": "o"}, "plugins": []} | keys
    context = predict(repo, "claude-code", Case({".claude-plugin/marketplace.json": marketplace}))
    added = claude.launch(claude.executable, "plugin", "marketplace", "add", "./")
    assert bool(added.returncode) == bool(context.problems) == bool(keys)


def test_a_marketplace_at_the_root_cannot_be_added(claude, repo):
    shop = {"name": "shop", "owner": {"name": "o"}, "plugins": [{"name": "a", "source": "./p/a"}]}
    context = predict(repo, "claude-code", Case(plugin("a", {}, {}) | {"marketplace.json": shop}))
    added = claude.launch(claude.executable, "plugin", "marketplace", "add", "./")
    assert "Marketplace file not found" in added.stderr
    assert [each.path for each in context.problems if each.kind != "skill-spec"] == ["marketplace.json"]


def test_a_marketplace_goes_by_its_own_name(claude, repo):
    entries = [{"name": name, "source": f"./p/{name}"} for name in "ab"]
    files = plugin("a", {}, {}) | plugin("b", {}, {})
    files[".claude-plugin/marketplace.json"] = {"name": "shop", "owner": {"name": "o"}, "plugins": entries}
    files[".claude/settings.json"] = {
        "extraKnownMarketplaces": {"alias": {"source": {"source": "directory", "path": "./"}}},
        "enabledPlugins": {"a@shop": True, "b@alias": True},
    }
    context = predict(repo, "claude-code", Case(files))
    claude.trust_project()
    claude.run()
    at_start = markers(*(each.listed for each in context.listings if each.when is When.START))
    assert markers(claude.run().turns[0].text) == at_start == {"MK_a_skill", "MK_a_command", "MK_a_agent"}
    assert [each.remedy for each in context.problems if each.kind != "skill-spec"] == ["Write `b@shop`."]


def test_this_repositorys_own_marketplace_is_valid(claude):
    assert claude.launch(claude.executable, "plugin", "validate", str(CHECKOUT)).returncode == 0


def test_how_a_plugin_names_its_script(claude, repo):
    lines = [
        '"${CLAUDE_PLUGIN_ROOT}/N.sh"',
        "$CLAUDE_PLUGIN_ROOT/N.sh",
        "'${CLAUDE_PLUGIN_ROOT}/N.sh'",
        "./N.sh",
    ]
    hooks = [{"command": line} for line in lines]
    hooks += [
        {"command": f"{root}/N.sh", "args": []} for root in ("${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT")
    ]
    hooks = [
        each | {"type": "command", "command": each["command"].replace("N.sh", f"{n}.sh")}
        for n, each in enumerate(hooks)
    ]
    for n in range(len(hooks)):
        repo.write(f"p/{n}.sh", f"#!/bin/sh\ntouch RAN_{n}\n")
        (repo.path / f"p/{n}.sh").chmod(0o755)
    manifest = {"name": "p", "hooks": {"SessionStart": [{"hooks": hooks}]}}
    context = predict(repo, "claude-code", Case({"p/.claude-plugin/plugin.json": manifest}))
    claude.run(args=["--plugin-dir", "p"])
    idle = [f"SessionStart p/{n}.sh" for n in range(len(hooks)) if not (repo.path / f"RAN_{n}").exists()]
    assert [each.subject for each in context.problems if each.kind is not ProblemKind.FRAGILE_PATH] == idle
    assert len(idle) == 3


def test_every_key_of_a_manifest_has_its_type(claude, repo):
    keys = {key.rstrip("!").lower(): key.rstrip("!") for key in (*SHAPE, *METADATA) if "." not in key}
    manifests = {name: {"name": name} | {key: [[1]]} for name, key in keys.items()}
    manifests |= {
        "address": {"name": "address", "homepage": "a.b"},
        "older": {"name": "older", "version": "1.0.0"},
    }
    entries = [{"name": name, "source": f"./p/{name}", "version": "2.0.0"} for name in manifests]
    files = {f"p/{name}/.claude-plugin/plugin.json": manifest for name, manifest in manifests.items()}
    files[".claude-plugin/marketplace.json"] = {"name": "shop", "owner": {"name": "o"}, "plugins": entries}
    context = predict(repo, "claude-code", Case(files))

    errors, _, warnings = claude.launch(claude.executable, "plugin", "validate", ".").stdout.partition("⚠")
    invalid = {entries[int(number)]["name"] for number in re.findall(r"plugins\[(\d+)\]", errors)}
    assert invalid == {each.path.split("/")[1] for each in context.problems if each.kind == "invalid-plugin"}
    assert invalid == manifests.keys() - {"older"}
    assert 'Entry declares version "2.0.0" but p/older' in warnings
    assert [each.subject for each in context.problems if each.kind == "ignored-setting"] == ["version older"]

    run = claude.run(args=[word for name in manifests for word in ("--plugin-dir", f"p/{name}")])
    start = next(event for event in run.events if event.get("subtype") == "init")
    assert manifests.keys() - {each["name"] for each in start["plugins"]} == broken(context)


def test_the_validator_refuses_the_same_sources(claude, repo):
    address = "https://example.com/a.git"
    sources = [{"source": "github", "repo": "a/b"}, {"source": "url", "url": address}]
    sources += [{"source": "git-subdir", "url": address, "path": "p"}, {"source": "npm", "package": "a"}]
    sources += [
        {"source": "archive", "url": "https://example.com/a.zip"},
        {"source": "command", "command": "true"},
    ]
    sources += [{"source": each["source"]} for each in sources]
    sources += [{"source": "git", "url": address}, {"source": "local", "path": "./p"}, {"url": address}]
    entries = ",\n".join(json.dumps({"name": f"p{n}", "source": each}) for n, each in enumerate(sources))
    shop_text = f'{{"name": "s", "owner": {{"name": "o"}}, "plugins": [{entries}]}}'
    problems = predict(repo, "claude-code", Case({".claude-plugin/marketplace.json": shop_text})).problems
    validated = claude.launch(claude.executable, "plugin", "validate", ".").stdout
    refused = {int(number) for number in re.findall(r"plugins\.(\d+)\.source", validated)}
    assert refused == {each.line - 1 for each in problems} == {*range(6, 15)}


@pytest.mark.parametrize("place", ["manifest", "entry"])
def test_the_validator_names_the_same_unknown_keys(claude, repo, place):
    keys = dict.fromkeys(sorted(MANIFEST_KEYS | ENTRY_KEYS | {"future"}), "x") | {
        "name": "p",
        "source": "./p",
    }
    own = {"manifest": {"name": "p"}, "entry": {"name": "p", "source": "./p"}} | {place: keys}
    listing = {"name": "shop", "owner": {"name": "o"}, "plugins": [own["entry"]]}
    files = {"p/.claude-plugin/plugin.json": own["manifest"], ".claude-plugin/marketplace.json": listing}
    problems = predict(repo, "claude-code", Case(files)).problems
    said = claude.launch(claude.executable, "plugin", "validate", ".").stdout
    unknown = {each.message.split("`")[1] for each in problems if each.kind == "unknown-key"}
    assert unknown == set(re.findall(r"[Ff]ield '(\w+)'", said)) > {"future"}


@pytest.mark.parametrize("name", [*sorted(RESERVED_NAMES), "claude-plugins", "my-claude-plugins"])
def test_which_names_a_marketplace_may_have(claude, repo, name):
    listing = {"name": name, "owner": {"name": "o"}, "plugins": []}
    problems = predict(repo, "claude-code", Case({".claude-plugin/marketplace.json": listing})).problems
    added = claude.launch(claude.executable, "plugin", "marketplace", "add", "./")
    assert bool(added.returncode) == bool(problems) == (name != "my-claude-plugins")


def test_naming_a_skills_file_is_an_error_even_where_the_skill_loads(claude, repo):
    context = predict(repo, "claude-code", Case(plugin("file", {"skills": ["./skills/s/SKILL.md"]}, {})))
    start = next(
        each for each in claude.run(args=["--plugin-dir", "p/file"]).events if each.get("subtype") == "init"
    )
    assert ("file:s" in start["slash_commands"], bool(start.get("plugin_errors"))) == (True, True)
    assert [each.kind for each in context.problems if each.path.endswith(".json")] == ["ignored-setting"]
