"""Small transcripts of each agent, a record at a time."""

import json

PI_HEADER = {"type": "session", "version": 3, "id": "s", "timestamp": "2026-01-01T00:00:00Z", "cwd": "/work"}


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines((it if isinstance(it, str) else json.dumps(it, ensure_ascii=False)) + "\n" for it in records)
    return path


def pi_entry(name, parent, kind, **fields):
    return {"type": kind, "id": name, "parentId": parent, **fields}


def pi_says(name, parent, role="user", **fields):
    return pi_entry(name, parent, "message", message={"role": role, "content": name, **fields})


def claude_says(name, parent, role="user", content=None, reply=None, **fields):
    message = {"role": role, "content": content or name, "id": reply or name}
    return {"type": role, "uuid": name, "parentUuid": parent, "sessionId": "s", "message": message, **fields}


def codex_header(thread, base=None, end=0):
    pointer = {"history_base": {"thread_id": base, "end_ordinal_exclusive": end}} if base else {}
    return {"type": "session_meta", "ordinal": end, "payload": {"id": thread, **pointer}}


def codex_says(text, role="user", **fields):
    item = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
    return {"type": "response_item", "payload": item, **fields}
