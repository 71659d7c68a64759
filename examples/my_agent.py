"""A small agent with one tool. All that it knows is worked out from one log, a record a line.

    echo "Order more oil." | python my_agent.py

OPENAI_BASE_URL   any Chat Completions server (default: Ollama, on this machine)
OPENAI_MODEL      the model to ask for; set OPENAI_API_KEY too, if the server wants a key
DRILL_STATE       the folder of the conversation (default: .my_agent)
DRILL_TOOL_URL    where orders go (default: nowhere)
"""

import json
import os
import sqlite3
import sys
import urllib.request
import uuid
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path

ITEM = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
TOOLS = [{"type": "function", "function": {"name": "place_order", "description": "Order an item.", "parameters": ITEM}}]


def append_record(path, record):
    """When this returns, the record is on the disk. If it raises, no part of it is."""
    line = json.dumps(record).encode() + b"\n"
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            while line:  # A filling disk takes what fits, and raises only at the next write.
                line = line[file.write(line) :]
            os.fsync(file.fileno())
            if size == 0 and os.name == "posix":  # A new file's name is in its folder, so sync that too.
                os.fsync(folder := os.open(path.parent, os.O_RDONLY))
                os.close(folder)
        except BaseException:
            file.truncate(size)
            raise


def load_records(path):
    """Mend what a crash can explain, which is a torn tail. Refuse everything else, and leave it untouched."""
    data = path.read_bytes() if path.exists() else b""
    *lines, tail = data.split(b"\n")
    records = []
    for seq, line in enumerate(lines):
        try:
            record = json.loads(line)
        except ValueError:
            record = None
        match record:
            case {"v": 1} if record.get("seq") == seq:
                records.append(record)
            case {"v": int(version)} if version > 1:
                raise ValueError(f"{path.name} is from a newer agent (version {version}): upgrade this one")
            case _:
                raise ValueError(f"{path.name} is damaged at line {seq + 1}")
    if tail:
        with open(f"{path}.torn", "ab") as kept:
            kept.write(tail + b"\n")
        os.truncate(path, len(data) - len(tail))
    return records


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
    """Whatever has happened is in the log before the next thing happens."""
    log.add({"role": "user", "content": prompt})
    while True:
        reply = ask(log.messages())
        log.add(reply)
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            log.add({"role": "tool", "tool_call_id": call["id"], "content": use_tool(call)})


def close_open_calls(messages):
    """Providers refuse a call with no result. Hide none, and say of each what is true."""
    unknown = "Outcome unknown: the agent stopped during this call. It may or may not have taken effect."
    closed, closers = [], {}
    for message in messages:
        if message["role"] == "tool":
            closers.pop(message["tool_call_id"], None)
        else:
            closed += closers.values()
            ids = [call["id"] for call in message.get("tool_calls") or []]
            closers = {it: {"role": "tool", "tool_call_id": it, "content": unknown} for it in ids}
        closed.append(message)
    return [*closed, *closers.values()]


@contextmanager
def one_writer(path):
    """Borrow SQLite's file lock: it works on every system, and it dies with the process that holds it."""
    with closing(sqlite3.connect(f"{path}.lock", timeout=0)) as lock:
        try:
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot lock {path.name} ({error}): is another turn running?") from error
        yield


def retry_safely(log, send):
    """Finish the calls that a crash left open. A key comes from the log, so a retry has the same one."""

    def last_step():
        return next((it for it in reversed(log.records) if it["message"]["role"] != "tool"), None)

    def use_tool(call):
        return send(call, f"{last_step()['id']}-{call['id']}")

    if step := last_step():
        answered = {it["message"]["tool_call_id"] for it in log.records[step["seq"] + 1 :]}
        for call in step["message"].get("tool_calls") or []:
            if call["id"] not in answered:
                try:
                    text = use_tool(call)
                except OSError:  # The shop is out of reach, so the outcome stays unknown.
                    break
                log.add({"role": "tool", "tool_call_id": call["id"], "content": text})
    return use_tool


def compact_history(log, summarize, keep):
    """A summary is one more record. Cutting between turns never parts a call from its result."""
    messages = log.messages()
    starts = [place for place, message in enumerate(messages) if message["role"] == "user"]
    if len(starts) > keep:
        cut = starts[-keep]
        log.add({"role": "user", "content": f"Our conversation so far: {summarize(messages[:cut])}"}, replaces=cut)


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
