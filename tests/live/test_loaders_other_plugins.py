"""Codex's and Copilot's plugins and Gemini's extensions as rerunner reads them, against the real clients."""

import json
import re
import shutil
import subprocess

import pytest

from rerunner.clients.codex import plugins as codex_plugins
from rerunner.clients.copilot import plugins as copilot_plugins
from rerunner.clients.gemini.listings import SUB_AGENT, TOOLS
from rerunner.review.findings import CHECKS
from rerunner.setup.agent_plugins import PORTABLE_SCHEMA
from tests.live.loaders.comparison import Case, hook, markers, named, predict, skill, touch
from tests.support.clients import Shell
from tests.support.setups import Link

pytestmark = pytest.mark.live

WRONG = [[1]]  # of no type that any key has


def starts(name):
    return {"hooks": {"SessionStart": hook(f"NAME_{name}")}}


def servers(name, **more):
    return {"mcpServers": {f"NAME_{name}": touch(f"NAME_{name}") | more}}


USUAL = {
    "skills/s/SKILL.md": skill("NAME_skill"),
    "agents/a.md": skill("NAME_agent"),
    "hooks/hooks.json": starts("hook"),
    ".mcp.json": servers("server"),
    "x/k/SKILL.md": skill("NAME_other_skill"),
    "xa/b.md": skill("NAME_other_agent"),
    "h.json": starts("other_hook"),
    "m.json": servers("other_server"),
}
ODD_SKILLS = {
    "skills/g/deep/SKILL.md": skill("NAME_deep"),
    "skills/plain/SKILL.md": "Text.\n",
    "skills/comment/SKILL.md": "<!-- Made by a tool. -->\n" + skill("NAME_comment"),
    "skills/nameless/SKILL.md": skill("", "description: MK_NAME_nameless\n"),
    "skills/colon/SKILL.md": skill("", "name: NAME_colon\ndescription: MK_NAME_colon: a: b\n"),
    "skills/long/SKILL.md": skill("", f"name: {'n' * 70}\ndescription: MK_NAME_long\n"),
}
PORTABLE = {"$schema": PORTABLE_SCHEMA}
PORTABLE_FILES = {
    "mcp.json": {"$schema": PORTABLE_SCHEMA.replace("plugin.s", "mcp.s")} | servers("portable", type="stdio"),
    "com.github.copilot/agents/own.md": skill("NAME_own_agent"),
    "com.github.copilot/hooks/hooks.json": starts("own_hook"),
}


def portable(keys=(), files=()):
    return None, {"plugin.json": PORTABLE | {"name": "PLUGIN"} | dict(keys)} | PORTABLE_FILES | dict(files)


# The manifest's keys or its whole text, and the files that differ from the usual.
SOUND = {
    "plain": ({}, {}),
    "elsewhere": ({"skills": "./x", "agents": "./xa", "hooks": "./h.json", "mcpServers": "./m.json"}, {}),
    "lists": ({"skills": ["./x/k"], "agents": ["./xa/b.md"]}, {}),
    "inline-servers": (servers("inline"), {".mcp.json": None}),
    "unwrapped": ({"future": 1, "author": "me"}, {".mcp.json": servers("bare")["mcpServers"]}),
    "usual-without-dot": ({"skills": "skills/"}, {}),
    "odd-skills": ({}, ODD_SKILLS),
    "skill-file": ({"skills": ["./x/k/SKILL.md"]}, {}),
    "claudes": (None, {".claude-plugin/plugin.json": {"name": "PLUGIN", "skills": "./x"}}),
    "portable": portable(),
    "portable-parts": portable({"skills": "./x"}, ODD_SKILLS),
}
FAULTY = {
    "bad-json": ("{", {}),
    "bom": ('\ufeff{"name": "PLUGIN", "skills": "./x"}', {}),
    "gone": ({"skills": "./gone", "agents": "./gone"}, {}),
    "outside": ({"skills": "./../plain/x"}, {}),
    "no-wrapper": ({}, {"hooks/hooks.json": starts("hook")["hooks"]}),
    "no-command": ({}, {".mcp.json": {"mcpServers": {"s": {"args": []}}}}),
    "portable-author": portable({"author": {"name": "a", "site": "b"}}),
    "portable-version": portable({"version": 1}),
    "portable-servers": portable({}, {"mcp.json": servers("portable", type="stdio")}),
}


def plugins(manifest_name, cases, usual=USUAL):
    files = {}
    for name, (manifest, more) in cases.items():
        manifest = {"name": name} | manifest if isinstance(manifest, dict) else manifest
        own = usual | {manifest_name: manifest} | more
        own = json.loads(
            json.dumps(named(name, own)).replace("PLUGIN\\", f"{name}\\").replace('"PLUGIN"', f'"{name}"')
        )
        files |= {f"p/{name}/{path}": text for path, text in own.items() if text is not None}
    return files


def listing(names, **keys):
    entries = [{"name": name, "source": f"./p/{name}"} for name in names]
    return {"name": "shop", "owner": {"name": "o"}, "plugins": entries} | keys


def blocked(context):
    """The second folder of each file that has a blocking finding."""
    errors = (
        each for each in context.problems if CHECKS[each.kind].severity == "error" and not each.doubtful
    )
    return {each.path.split("/")[1] for each in errors}


def commands(parts):
    return set(re.findall(r"RAN_\w+", json.dumps([each.command for each in parts])))


def ask_codex(codex, requests):
    """The answer of Codex's app server to each method and its parameters."""
    hello = ("initialize", {"clientInfo": {"name": "test", "version": "1"}})
    answers = []
    with codex.start(
        codex.executable, "app-server", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        for number, (method, params) in enumerate([hello, *requests]):
            print(
                json.dumps({"id": number, "method": method, "params": params}), file=server.stdin, flush=True
            )
            answers.append(next(each for each in map(json.loads, server.stdout) if each.get("id") == number))
    return [answer.get("result") for answer in answers[1:]]


def install_in_codex(codex, folder, names):
    codex.configure({"features": {"plugins": True}})
    file = str(codex.project / folder / codex_plugins.MARKETPLACE)
    return [("plugin/install", {"marketplacePath": file, "pluginName": name}) for name in names]


def nested(dotted, value):
    for key in reversed(dotted.rstrip("!").split(".")):
        value = {key: value}
    return value


def slug(key):
    return key.rstrip("!").replace(".", "-").lower()


def test_what_codex_loads_from_each_plugin(codex, repo):
    sound = SOUND | {
        "nameless": ("{}", {}),
        "null": ({"version": None, "description": None}, {}),
        "inline-hooks": ({"hooks": starts("inline")}, {}),
        "no-hooks": ({"hooks": {}}, {}),
    }
    faulty = FAULTY | {f"type-{slug(key)}": (nested(key, WRONG), {}) for key in codex_plugins.MANIFEST}
    faulty |= {
        "other-name": ({"name": "another"}, {}),
        "version": ({"version": "1 0"}, {}),
        "no-dot": ({"skills": "x", "hooks": "h.json", "mcpServers": "m.json"}, {}),
        "bare-events": (starts("inline"), {}),
        "server-list": ({"mcpServers": ["./m.json"]}, {}),
        "hooks-gone": ({"hooks": "./gone.json", "mcpServers": "./gone.json"}, {}),
        "schema-in-hooks": ({}, {"hooks/hooks.json": {"$schema": "a"} | starts("hook")}),
    }
    cases = sound | faulty
    files = plugins(".codex-plugin/plugin.json", cases) | {codex_plugins.MARKETPLACE: listing(cases)}
    context = predict(repo, "codex", Case(files))
    installs, here = install_in_codex(codex, "", cases), {"cwds": [str(repo.path)]}
    reads = [("plugin/read", params) for _, params in installs]
    *answers, skills, hooks = ask_codex(
        codex, [*installs, *reads, ("skills/list", here), ("hooks/list", here)]
    )

    described = [each["description"] for each in skills["data"][0]["skills"]]
    assert markers(*described) == markers(*(each.description for each in context.listings))
    assert set(re.findall(r"RAN_\w+", json.dumps(hooks))) == commands(context.hooks)
    installed = [read for done, read in zip(answers, answers[len(cases) :], strict=False) if done]
    names = {name for read in installed for name in read["plugin"]["mcpServers"]}
    assert names == {each.name for each in context.mcp_servers}
    assert blocked(context) == set(faulty)


def test_which_marketplaces_codex_installs_from(codex, repo):
    good = {"name": "a", "source": "./p"}
    entries = {
        "plain": {},
        "local": {"source": {"source": "local", "path": "./p"}},
        "no-manifest-but-keys": {"source": "./bare", "description": "A plugin."},
        "odd-keys": {"author": "me", "version": 1},
        "no-dot": {"source": "p"},
        "up": {"source": {"source": "local", "path": "../plain/p"}},
        "gone": {"source": "./gone"},
        "no-kind": {"source": {"path": "./p"}},
        "no-manifest": {"source": "./bare"},
        **{f"entry-{slug(key)}": nested(key, WRONG) for key in codex_plugins.ENTRY},
    }
    cases = {name: {"plugins": [good | keys]} for name, keys in entries.items()}
    cases |= {slug(key): {"plugins": [good]} | nested(key, WRONG) for key in codex_plugins.LISTING}
    cases |= {"dotted": {"name": "a.b", "plugins": [good]}}
    files = {}
    for name, keys in cases.items():
        files[f"m/{name}/{codex_plugins.MARKETPLACE}"] = {"name": name} | keys
        files |= {
            f"m/{name}/p/.codex-plugin/plugin.json": {"name": "a"},
            f"m/{name}/bare/skills/s/SKILL.md": skill("s"),
        }
    context = predict(repo, "codex", Case(files))
    answers = ask_codex(
        codex, [each for name in cases for each in install_in_codex(codex, f"m/{name}", ["a"])]
    )
    assert {name for name, answer in zip(cases, answers, strict=True) if answer is None} == blocked(context)
    assert cases.keys() - blocked(context) == {"plain", "local", "no-manifest-but-keys", "odd-keys"}


def script_hooks(repo, lines):
    """Each line runs a script of its own, which leaves a mark in the project."""
    scripts = {f"p/a/{number}.sh": f"touch '{repo.path}/RAN_{number}'\n" for number in range(len(lines))}
    hooks = [{"type": "command", "command": line.replace("N.sh", f"{n}.sh")} for n, line in enumerate(lines)]
    return scripts | {"p/a/hooks/hooks.json": {"hooks": {"SessionStart": [{"hooks": hooks}]}}}


def assert_only_the_reported_fail(context, repo, lines):
    failed = [f"SessionStart p/a/{n}.sh" for n in range(len(lines)) if not (repo.path / f"RAN_{n}").exists()]
    assert [each.subject for each in context.problems] == failed


def test_how_a_plugin_of_codex_names_its_script(codex, repo):
    lines = [
        'sh "${PLUGIN_ROOT}/N.sh"',
        'sh "$CLAUDE_PLUGIN_ROOT"/N.sh',
        "sh ./N.sh",
        "sh '${PLUGIN_ROOT}/N.sh'",
    ]
    files = {"p/a/.codex-plugin/plugin.json": {"name": "a"}, codex_plugins.MARKETPLACE: listing(["a"])}
    context = predict(repo, "codex", Case(files | script_hooks(repo, lines)))
    assert all(ask_codex(codex, install_in_codex(codex, "", ["a"])))
    # A plugin's hooks are accepted together with its files, which only the review screen can do.
    codex.run(args=["--dangerously-bypass-hook-trust"])
    assert_only_the_reported_fail(context, repo, lines)


def test_which_skills_codex_cuts(codex, repo):
    body = "MK_NAME_start\n" + "Steps.\n" * 1200 + "MK_NAME_end\n"
    cases = {"plain": ({}, {}), "portable": portable()}
    files = plugins(".codex-plugin/plugin.json", cases, {"skills/s/SKILL.md": skill("s", body=body)})
    context = predict(repo, "codex", Case(files | {codex_plugins.MARKETPLACE: listing(cases)}))
    assert all(ask_codex(codex, install_in_codex(codex, "", cases)))
    sent = markers(codex.run(prompt="$plain:s $portable:s").turns[0].text)
    cut = [name for name in cases if f"MK_{name}_start" in sent and f"MK_{name}_end" not in sent]
    assert [each.path.split("/")[1] for each in context.problems] == cut == ["portable"]
    assert "MK_plain_end" in sent


def enabling(marketplaces):
    """For each marketplace's name, its folder and its plugins."""
    known = {
        name: {"source": {"source": "directory", "path": path}} for name, (path, _) in marketplaces.items()
    }
    enabled = {f"{each}@{name}": True for name, (_, names) in marketplaces.items() for each in names}
    return {".github/copilot/settings.json": {"extraKnownMarketplaces": known, "enabledPlugins": enabled}}


def test_what_copilot_loads_from_each_plugin(copilot, repo):
    sound = SOUND | {
        "no-manifest": (None, {}),
        "no-dot": ({"skills": "x", "agents": "xa", "hooks": "h.json"}, {}),
        "other-name": ({"name": "another", "version": 1}, {}),
        "inline-hooks": (starts("inline"), {}),
        "root-hooks": ({}, {"hooks.json": starts("root")}),
        "more-skills": ({"skills": {"paths": ["./x"]}}, {}),
        "only-these": ({"skills": {"paths": ["./x"], "exclusive": True}}, {}),
        "root-skill": ({}, {"SKILL.md": skill("NAME_root"), "skills/s/SKILL.md": None}),
        "hidden": (None, {".plugin/plugin.json": {"name": "PLUGIN", "skills": "./x"}}),
        "github": (None, {".github/plugin/plugin.json": {"name": "PLUGIN", "skills": "./x"}}),
    }
    faulty = FAULTY | {
        f"type-{key.lower()}": ({key: 1}, {}) for key in ("skills", "agents", "hooks", "mcpServers")
    }
    cases = sound | faulty
    files = plugins("plugin.json", cases) | {".github/plugin/marketplace.json": listing(cases)}
    context = predict(repo, "copilot", Case(files | enabling({"shop": ("./", cases)})))
    run = copilot.run()
    assert markers(json.dumps(run.turns[0].body)) == markers(*(each.listed for each in context.listings))
    assert {file.name for file in repo.path.rglob("RAN_*")} == commands(
        (*context.hooks, *context.mcp_servers)
    )
    assert blocked(context) == set(faulty)


def test_which_marketplaces_copilot_loads_from(copilot, repo):
    entries = {
        "plain": {},
        "no-dot": {"source": "p"},
        "up": {"source": "../plain/p"},
        "gone": {"source": "./gone"},
        "local": {"source": {"source": "local", "path": "./p"}},
        "underscore": {"name": "a_b"},
        **{f"entry-{slug(key)}": nested(key, WRONG) for key in copilot_plugins.ENTRY},
    }
    good = {"name": "a", "source": "./p"}
    cases = {name: {"plugins": [good | keys]} for name, keys in entries.items()}
    cases |= {slug(key): nested(key, WRONG) for key in copilot_plugins.LISTING}
    cases |= {"twice": {"plugins": [good, good]}, "Capital.dot": {}}
    cases |= {"shared": {"metadata": {"pluginRoot": "./p"}, "plugins": [good | {"source": "./"}]}}
    marks = {name: f"m{number}" for number, name in enumerate(cases)}
    files = enabling({name: (f"./m/{name}", ["a_b" if name == "underscore" else "a"]) for name in cases})
    for name, keys in cases.items():
        files[f"m/{name}/.github/plugin/marketplace.json"] = listing([], name=name, plugins=[good]) | keys
        files[f"m/{name}/p/skills/s/SKILL.md"] = skill(marks[name])
    context = predict(repo, "copilot", Case(files))
    delivered = markers(copilot.run().turns[0].text)
    assert {name for name in cases if f"MK_{marks[name]}" not in delivered} == blocked(context) - {"copilot"}
    assert cases.keys() - blocked(context) == {"plain", "no-dot", "Capital.dot", "shared"}


def test_how_a_plugin_of_copilot_names_its_script(copilot, repo):
    lines = [
        f'sh "${{{name}}}/N.sh"' for name in ("PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT")
    ]
    lines += ["sh ./N.sh", "sh '${PLUGIN_ROOT}/N.sh'"]
    context = predict(repo, "copilot", Case({"p/a/plugin.json": {"name": "a"}} | script_hooks(repo, lines)))
    copilot.run(args=["--plugin-dir", "p/a"])
    assert_only_the_reported_fail(context, repo, lines)


def install_in_gemini(gemini):
    shutil.copytree(gemini.project / "p", gemini.home / ".gemini/extensions")


def test_what_gemini_loads_from_each_extension(gemini, repo):
    version = {"version": "1.0.0"}
    fronts = {slug(key): f"{key}: [[1]]\n" for key in SUB_AGENT if key not in ("name", "description")}
    fronts |= {"claudes": "tools: [Read]\n", "text": "tools: glob\n", "all": f"tools: {sorted(TOOLS)}\n"}
    agents = {
        f"agents/{name}.md": skill("", f"name: {name}\ndescription: MK_agent_{name}\n{front}")
        for name, front in fronts.items()
    }
    sound = {
        "plain": (version | servers("server"), {}),
        "context": (
            version | {"contextFileName": ["A.md"]},
            {"A.md": "MK_NAME_a\n@./b.md\n", "b.md": "MK_NAME_b"},
        ),
        "number": ({"version": 1, "future": 1}, {}),
        "hooks-in-manifest": (version | starts("inline"), {}),
        "odd-skills": (version, ODD_SKILLS),
        "agents": (version, agents),
    }
    faulty = {
        "bad-json": ("{", {}),
        "bom": ('\ufeff{"name": "bom", "version": "1"}', {}),
        "no-version": ({}, {}),
        "no-name": (json.dumps(version), {}),
        "underscore": (version | {"name": "a_b"}, {}),
        "context-gone": (version | {"contextFileName": "gone.md"}, {}),
        "context-outside": (version | {"contextFileName": "../plain/GEMINI.md"}, {}),
        "no-wrapper": (version, {"hooks/hooks.json": starts("hook")["hooks"]}),
        "no-command": (version | {"mcpServers": {"s": {"args": []}}}, {}),
    }
    usual = {name: USUAL[name] for name in ("skills/s/SKILL.md", "agents/a.md", "hooks/hooks.json")}
    files = plugins("gemini-extension.json", sound | faulty, usual | {"GEMINI.md": "MK_NAME_context\n"})
    context = predict(repo, "gemini", Case(files))
    install_in_gemini(gemini)
    run = gemini.run()
    # A GEMINI.md is also the project's own, for its folder.
    texts = [
        each.text for each in context.files if each.path.split("/")[1] in {*sound, "no-wrapper", "no-command"}
    ]
    expected = markers(*texts, *(each.listed for each in context.listings)) - {"MK_context_context"}
    assert markers(json.dumps(run.turns[0].body)) == expected
    assert {file.name for file in repo.path.rglob("RAN_*")} == commands(
        (*context.hooks, *context.mcp_servers)
    )
    assert blocked(context) == set(faulty)


def test_the_commands_scripts_and_policies_of_an_extension(gemini, repo):
    lines = ['sh "${extensionPath}/N.sh"', 'sh "${extensionPath}${/}N.sh"', "sh ./N.sh"]
    policy = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch {}"\ndecision = "deny"\n'
    files = {
        "p/a/gemini-extension.json": {"name": "a", "version": "1"},
        "p/a/commands/git/go.toml": 'prompt = "MK_go"\n',
        "p/a/policies/sound.toml": policy.format("sound") + "priority = 500\n",
    }
    context = predict(repo, "gemini", Case(files | script_hooks(repo, lines)))
    faulty = predict(repo, "gemini", Case({"p/a/policies/faulty.toml": policy.format("faulty")}))
    install_in_gemini(gemini)
    run = gemini.run(Shell("touch sound"), Shell("touch faulty"), prompt="/git:go")
    assert ([each.name for each in context.listings], markers(run.turns[0].text)) == (["a:git:go"], {"MK_go"})
    assert_only_the_reported_fail(context, repo, lines)
    assert [name for name in ("sound", "faulty") if (repo.path / name).exists()] == ["faulty"]
    assert [each.rule for each in faulty.permissions] == ["run_shell_command(touch sound *)"]
    assert "p/a/policies/faulty.toml" in {each.path for each in faulty.problems}


def test_codex_installs_no_linked_skill(codex, repo):
    files = {f"p/{name}/.codex-plugin/plugin.json": {"name": name} for name in "abc"}
    files |= {
        "all/s/SKILL.md": skill("all"),
        "one/SKILL.md": skill("one"),
        "p/c/skills/s/SKILL.md": skill("own"),
    }
    files |= {"p/a/skills": Link("../../all"), "p/b/skills/s": Link("../../../one")}
    context = predict(repo, "codex", Case(files | {codex_plugins.MARKETPLACE: listing("abc")}))
    here = {"cwds": [str(repo.path)]}
    *_, skills = ask_codex(codex, [*install_in_codex(codex, "", "abc"), ("skills/list", here)])
    assert markers(*(each["description"] for each in skills["data"][0]["skills"])) == {"MK_own"}
    assert {each.path.split("/")[1] for each in context.problems if "is a link" in each.message} == {"a", "b"}
