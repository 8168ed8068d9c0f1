"""OpenAI's Chat Completions API, which has no mark for a failed call."""

import json

from tests.support.clients.model import Request, Result


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or [])


def parse(path, body):
    if path != "/v1/chat/completions":
        return None
    messages = body["messages"]
    results = [Result(m["tool_call_id"], _text(m["content"]), False) for m in messages if m["role"] == "tool"]
    said = [_text(m["content"]) for m in messages if m["role"] in ("user", "assistant")]
    if body.get("tools") and body.get("tool_choice") != "none":
        purpose = "turn"
    else:
        purpose = "aside" if "title generator" in _text(messages[0]["content"]) else "summary"
    return Request(body, purpose, "\n".join(said), results)


def render(reply, path, body):
    calls = [
        {
            "index": index,
            "id": call_id,
            "type": "function",
            "function": {"name": tool.name, "arguments": json.dumps(tool.input)},
        }
        for index, (call_id, tool) in enumerate(reply.calls.items())
    ]
    delta = {"role": "assistant"} | ({"tool_calls": calls} if calls else {"content": reply.text})
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
    return [{"id": reply.id, "model": body["model"], "choices": [choice], "usage": usage}, "[DONE]"]
