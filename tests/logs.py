"""Small logs, spelled by hand, for the tests that damage them."""

import json
import os
import subprocess
import sys

from harness.persistence.format import frames

HEADER = {"type": "session", "version": 0, "id": "s", "createdAt": 1000, "cwd": "/w", "delegationDepth": 0}


def event(kind, seq, data, **envelope):
    return {"type": kind, "seq": seq, "time": 1000 + seq, "data": data, **envelope}


def said(seq, text="hello 你好", **envelope):
    message = {"id": f"u{seq}", "role": "user", "content": [{"type": "text", "text": text}], "source": {"kind": "user"}}
    return event("user/message", seq, message, **({"surfaceOp": "append"} | envelope))


def turn(number=1, seq=0, text="hello 你好"):
    """Three events."""
    end = {"turn": number, "reason": {"kind": "completed"}}
    return [event("turn/start", seq, {"turn": number}), said(seq + 1, text), event("turn/end", seq + 2, end)]


def lines(*records):
    """Bytes pass through, so that a test can put a bad line among good ones."""
    spelled = (
        r if isinstance(r, bytes) else json.dumps(r, ensure_ascii=False).encode("utf-8", "backslashreplace")
        for r in records
    )
    return b"".join(line + b"\n" for line in spelled)


def framed(*texts):
    return b"".join(map(frames.compress, texts))


def put(folder, data, name="session.jsonl"):
    """Store bytes where a backend rooted at `folder` finds session "s"."""
    path = folder / "--w--" / "s" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def spelled(events):
    return [item.to_json() for item in events]


def harness(*arguments, **options):
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    options.setdefault("env", os.environ | {"PYTHONIOENCODING": "utf-8"})  # On Windows a pipe is not UTF-8 unasked.
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, check=False, **options)
