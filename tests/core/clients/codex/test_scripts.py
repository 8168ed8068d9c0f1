import pytest

from reran_core.clients.codex.scripts import printed_calls

CALL = 'tools.exec_command({cmd: "a"})'
R = f"const r = await {CALL};"


@pytest.mark.parametrize(
    ("source", "commands"),
    [
        (f"{R} text(r.output);", "a"),
        (f'// @exec: {{"yield_time_ms": 9}}\n{R}\ntext(r)', "a"),
        (f"text((await {CALL}).output)", "a"),
        (f"{R} text(JSON.stringify(r, null, 2))", "a"),
        (f'{R} text(r.output); if (r.session_id) text("id " + r.session_id)', "a"),
        (f"{R} text(`exit ${{r.exit_code}}\\n${{r.output}}`)", "a"),
        (f"const {{output}} = await {CALL}; text({{output}})", "a"),
        (f"await tools.update_plan({{plan: []}}); {R} text(r)", "a"),
        (
            f"const [a, b] = await Promise.all([{CALL}, tools.exec_command({{'cmd': 'b'}})]); text(b.output)",
            "b",
        ),
        (
            'const l = await Promise.all(["a", "b"].map(cmd => tools.exec_command({cmd}))); l.forEach(text)',
            "ab",
        ),
        (
            'for (const c of ["a", "b"]) { text((await tools.exec_command({cmd: `${c}`})).output) }',
            "ab",
        ),
        (f'const all = await Promise.all([{CALL}]); text(all.map(r => r.output).join("\\n"))', "a"),
    ],
)
def test_outputs_that_are_only_printed(source, commands):
    assert "".join(call["cmd"] for call in printed_calls(source)) == commands


@pytest.mark.parametrize(
    "use",
    [
        "text(r.output.slice(0, 9))",
        "text(r.output.length)",
        "text(r.output[0])",
        "text(r.original_token_count)",
        "text(JSON.parse(r.output))",
        'text(JSON.stringify(r, ["exit_code"]))',
        "text(r.output - 1)",
        "text(r.output || 'empty')",
        'if (r.output) text("some")',
        'if (r.output === "x") text("same")',
        'store("k", r)',
        "await tools.exec_command({cmd: r.output})",
        'await tools.exec_command({cmd: "b", workdir: r.output})',
        "await tools.apply_patch(`+${r.output}`)",
        "await tools.mcp__notes__save({body: [r]})",
        "for (const c of r.output) text(c)",
        "const [first] = r.output; text(first)",
        "const {length} = r.output; text(length)",
        "const o = {[r.output]: 1}; text(o.x)",
        "const o = {...r}; text(o.output.trim())",
        "const text = x => x; text(r)",
        "[r].map(x => x.output.trim())",
        "text([1, 2].join(r.output).length)",
        "const all = [r, 'b']; const [, x] = all; text(x)",
        "try { text(r) } catch {}",
        "text(r",
    ],
)
def test_any_other_use_makes_the_script_opaque(use):
    assert printed_calls(f"{R} text(r.output); {use}") == []


@pytest.mark.parametrize("source", [R, f"{R} text(r.exit_code)", f"{R} text(`${{r}}`)", ""])
def test_an_output_that_is_not_printed(source):
    assert printed_calls(source) == []


def test_arguments_are_read_as_javascript_reads_them():
    source = (
        r"""text(await tools.exec_command({cmd: 'rg \'a\\|b\' "\u00e9"\n', yield_time_ms: 1e3, tty: true}))"""
    )
    assert printed_calls(source) == [{"cmd": "rg 'a\\|b' \"é\"\n", "yield_time_ms": 1000, "tty": True}]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "source",
    [
        "text(" + "[" * 20_000 + "]" * 20_000 + ")",
        "const a = [1,1,1,1,1,1,1,1,1];" + "for (const x of a) " * 12 + ";",
        f"{R} const a0 = [r, r];"
        + "".join(f"const a{n + 1} = [a{n}, a{n}];" for n in range(60))
        + "text(a60)",
        'const a0 = "xx";' + "".join(f"const a{n + 1} = a{n} + a{n};" for n in range(25)) + f"{R} text(r)",
        f"{R} text(r);" + " " * 60_000,
    ],
    ids=["deep", "loops", "doubling list", "doubling text", "long"],
)
def test_a_huge_script_is_given_up(source):
    assert printed_calls(source) == []
