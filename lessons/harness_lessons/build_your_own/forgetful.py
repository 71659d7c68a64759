"""A small agent with one tool. All that it knows is worked out from one log, a record a line.

    echo "Order more oil." | python my_agent.py

OPENAI_BASE_URL   any Chat Completions server (default: Ollama, on this machine)
OPENAI_MODEL      the model to ask for; set OPENAI_API_KEY too, if the server wants a key
DRILL_STATE       the folder of the conversation (default: .my_agent)
DRILL_TOOL_URL    where orders go (default: nowhere)
"""

# The learner's file starts as this one, and is written as the notebook's cells are: without annotations.
# mypy: ignore-errors
# ruff: noqa: ANN001, ANN003, ANN201, ANN204

import json
import os
import sys
import urllib.request
import uuid
from contextlib import nullcontext, redirect_stdout
from pathlib import Path

ITEM = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
TOOLS = [{"type": "function", "function": {"name": "place_order", "description": "Order an item.", "parameters": ITEM}}]


def append_record(path, record):
    """Naive: write nothing."""


def load_records(path):
    """Naive: read nothing."""
    return []


class Log:
    """The agent's only state. The conversation is derived from it."""

    def __init__(self, path):
        self.path, self.records = path, load_records(path)

    def add(self, message, **extra):
        record = {"v": 1, "seq": len(self.records), "id": uuid.uuid4().hex, "message": message, **extra}
        append_record(self.path, record)  # Disk first, so that memory never knows more than the disk does.
        self.records.append(record)

    def messages(self):
        messages = []
        for record in self.records:
            if "replaces" in record:
                messages[: record["replaces"]] = [record["message"]]
            else:
                messages.append(record["message"])
        return messages


def run_turn(log, prompt, ask, use_tool):
    """Naive: save the turn when it is over."""
    turn = [{"role": "user", "content": prompt}]
    while turn[-1]["role"] != "assistant":
        turn.append(reply := ask(log.messages() + turn))
        for call in reply.get("tool_calls") or []:
            turn.append({"role": "tool", "tool_call_id": call["id"], "content": use_tool(call)})
    for message in turn:
        log.add(message)
    return reply["content"]


def close_open_calls(messages):
    """Naive: trust that every call has its result."""
    return messages


def one_writer(path):
    """Naive: trust that nobody else is writing."""
    return nullcontext()


def retry_safely(log, send):
    """Naive: retry nothing, and send no key."""
    return lambda call: send(call, None)


def compact_history(log, summarize, keep):
    """Naive: let the conversation grow."""


def post_json(url, body, headers):
    data = json.dumps(body, ensure_ascii=False).encode("utf-8", "replace")  # Half an emoji leaves as "?".
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **headers})
    try:
        with urllib.request.urlopen(request, timeout=300) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        raise OSError(f"{url} answered {error.code}: {error.read(500).decode(errors='replace')}") from error
    except (OSError, ValueError) as error:
        raise OSError(f"no usable answer from {url}: {error}") from error


def ask_model(messages):
    url = os.getenv("OPENAI_BASE_URL", "http://localhost:11434/v1").rstrip("/") + "/chat/completions"
    body = {"model": os.getenv("OPENAI_MODEL", "llama3.2"), "messages": close_open_calls(messages), "tools": TOOLS}
    match post_json(url, body, {"Authorization": "Bearer " + os.getenv("OPENAI_API_KEY", "none")}):
        case {"choices": [{"message": dict(reply)}, *_]}:
            calls = {"tool_calls": reply["tool_calls"]} if reply.get("tool_calls") else {}
            return {"role": "assistant", "content": reply.get("content") or "", **calls}
        case other:
            raise OSError(f"{url} sent no reply: {other}")


def ask_for_summary(messages):
    return ask_model([*messages, {"role": "user", "content": "Sum up all that we must remember."}])["content"]


def send_order(call, key):
    try:
        item = json.loads(call["function"]["arguments"])["item"]
    except (ValueError, KeyError, TypeError):
        item = None
    if not item or call["function"]["name"] != "place_order":
        return 'Nothing was ordered. The one tool is place_order, and it takes {"item": "..."}.'
    if not (shop := os.getenv("DRILL_TOOL_URL")):
        return "Nothing was ordered: no shop is set up."
    return post_json(shop, {"item": item}, {"Idempotency-Key": key} if key else {})["result"]


def main():
    if not (prompt := sys.stdin.buffer.read().decode("utf-8-sig")).strip():
        raise ValueError("give a prompt on standard input")
    path = Path(os.getenv("DRILL_STATE", ".my_agent"), "log.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with one_writer(path), redirect_stdout(sys.stderr):  # Standard output is for the answer alone.
        log = Log(path)
        use_tool = retry_safely(log, send_order)
        if len(log.messages()) > 200:
            compact_history(log, ask_for_summary, 10)
        answer = run_turn(log, prompt, ask_model, use_tool)
    sys.stdout.buffer.write(f"{answer}\n".encode("utf-8", "replace"))  # Only now is the turn acknowledged.


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"my_agent: {error}")
