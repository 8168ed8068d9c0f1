"""Setting a product up in a real client, as its user would."""

from tests.support.clients.codex import Codex
from tests.support.clients.copilot import Copilot
from tests.support.clients.gemini import Gemini
from tests.support.clients.opencode import OpenCode
from tests.support.clients.pi import Pi

NAMES = {Codex: "codex", Copilot: "copilot", Gemini: "gemini", OpenCode: "opencode", Pi: "pi"}


def init(client, *program):
    name = next(name for kind, name in NAMES.items() if isinstance(client, kind))
    done = client.launch(*program, "init", name)
    assert done.returncode == 0, done.stderr
    if isinstance(client, Codex):
        client.trust_hooks()


def forbid(client, prefix):
    if isinstance(client, Codex):
        client.add_rule(prefix, "forbidden")
    elif isinstance(client, OpenCode):
        client.configure({"permission": {"bash": {f"{prefix}*": "deny"}}})
    elif isinstance(client, Copilot):
        client.flags += ["--deny-tool", f"shell({prefix})"]
    elif isinstance(client, Pi):
        verdict = f'input.command?.startsWith("{prefix}") ? {{ block: true, reason: "denied" }} : undefined'
        client.add_extension("zz-guard", f'pi.on("tool_call", ({{ input }}) => {verdict})')
    else:
        file = client.home / ".gemini" / "policies" / "test.toml"
        file.parent.mkdir(exist_ok=True)
        rule = (
            f'toolName = "run_shell_command"\ncommandPrefix = "{prefix}"\ndecision = "deny"\npriority = 900'
        )
        file.write_text(f"[[rule]]\n{rule}\n")
