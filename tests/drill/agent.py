"""A small right agent. Each word after the file's name gives it one defect, or another right design."""

import atexit
import contextlib
import json
import os
import sqlite3
import sys
import time
import urllib.request
from pathlib import Path

HABITS = set(sys.argv[1:])
STATE = Path(os.environ["DRILL_STATE"])
LOG = STATE / "log.jsonl"
TOOLS = [] if "no_tool" in HABITS else [{"type": "function", "function": {"name": "place_order"}}]


def post(url, body, headers=()):
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), dict(headers))) as response:
        return json.load(response)


def load():
    data = LOG.read_bytes() if LOG.exists() and "forgets" not in HABITS else b""
    whole = data[: data.rfind(b"\n") + 1]
    if whole != data and "keeps_torn_tail" not in HABITS:
        os.truncate(LOG, len(whole))
    lines = whole.decode().splitlines() if "splits_lines" in HABITS else whole.splitlines()
    return [json.loads(line) for line in lines]


def save():
    global saved
    data = "".join(json.dumps(it, ensure_ascii=False) + "\n" for it in history[0 if REWRITES else saved :]).encode()
    with contextlib.suppress(OSError if "swallows_errors" in HABITS else ()):
        if REWRITES:
            (STATE / f"{os.getpid()}").write_bytes(data)
            os.replace(STATE / f"{os.getpid()}", LOG)
        else:
            with LOG.open("ab") as file:
                file.write(data)
    saved = len(history)


def add(message, unless=""):
    history.append(message)
    if unless not in HABITS:
        save()


def order(call, key=True):
    item = json.loads(call["function"]["arguments"])
    result = post(os.environ["DRILL_TOOL_URL"], item, {"Idempotency-Key": call["id"]} if key else {})["result"]
    return {"role": "tool", "tool_call_id": call["id"], "content": result.encode(errors="replace").decode()}


def ask():
    messages = history[:2] * ("repeats" in HABITS and len(history) > 7) + history
    if "clips" in HABITS:
        messages = [it | {"content": (it.get("content") or "")[:2000]} for it in messages]
    body = {"model": "any", "messages": messages, "tools": TOOLS}
    return post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)["choices"][0]["message"]


REWRITES = "rewrites" in HABITS
prompt = sys.stdin.buffer.read().decode()
if not HABITS & {"rewrites", "merges"}:
    lock = sqlite3.connect(STATE / "lock", timeout=0 if "refuses" in HABITS else 60)
    lock.execute("begin exclusive")
if "lock_file" in HABITS:
    (STATE / "busy").touch(exist_ok=False)
    atexit.register((STATE / "busy").unlink)
time.sleep(0.5 * ("slow" in HABITS))
history = load()
saved = len(history)
for call in history[-1].get("tool_calls", ()) if history and "leaves_open" not in HABITS else ():
    if HABITS & {"retries", "retries_blindly"}:
        add(order(call, key="retries" in HABITS))
    else:
        add({"role": "tool", "tool_call_id": call["id"], "content": "Outcome unknown."})
        if "closes_for_one_turn" in HABITS:
            LOG.write_bytes(b"".join(LOG.read_bytes().splitlines(keepends=True)[:-1]))
if "finishes" in HABITS and history and history[-1]["role"] != "assistant":
    add(ask())
add({"role": "user", "content": prompt}, unless="late_question")
while (reply := ask()).get("tool_calls"):
    add(reply)
    add(order(reply["tool_calls"][0]), unless="late_result")
add(reply, unless="late_answer")
print(reply["content"], flush=True)
save()
