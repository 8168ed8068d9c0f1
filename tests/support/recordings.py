"""Small recordings for `reran replay`."""

import json

NOTES = "\n".join(
    f"line {number} of the notes, long enough to be worth a reference" for number in range(1, 61)
)


def event(command, output="", *, session="claude-demo-1", kind="shell", exit=0, **fields):
    return dict(session=session, kind=kind, command=command, output=output, exit=exit, cwd="/p", **fields)


def write_lines(file, records):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def numbered(text, first=1):
    return "\n".join(f"{number}\t{line}" for number, line in enumerate(text.split("\n"), first))


def claude_line(role, content, *, message_id="", **fields):
    return {
        "type": role,
        "sessionId": "s",
        "cwd": "/p",
        "message": {"id": message_id, "content": content},
        **fields,
    }


def claude_call(
    name, output=NOTES, *, tool="Bash", arguments=None, batch=None, error=False, details=None, **fields
):
    arguments = arguments or (
        {"command": "cat notes.txt"} if tool == "Bash" else {"file_path": "/p/notes.txt"}
    )
    use = {"type": "tool_use", "id": name, "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": error}
    return [
        claude_line("assistant", [use], message_id=batch or name, **fields),
        claude_line("user", [result], toolUseResult=details, **fields),
    ]


def codex_line(payload, kind="response_item"):
    return {"type": kind, "payload": payload}


def codex_call(name, tool, arguments, output):
    return [
        codex_line(
            {"type": "function_call", "name": tool, "call_id": name, "arguments": json.dumps(arguments)}
        ),
        codex_line({"type": "function_call_output", "call_id": name, "output": output}),
    ]
