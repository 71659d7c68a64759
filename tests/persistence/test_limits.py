import json
import subprocess
import sys

import pytest
import zstandard

from harness.persistence import JsonlBackend, TooLargeError, read_log
from harness.persistence.format import frames, limits
from harness.session import Event, Header
from harness.session.events import MAX_DEPTH
from tests.logs import HEADER, lines, put, turn

CAPPED = (
    "import resource; resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2); import harness.__main__ as m; m.main()"
)


def nested(depth):
    return lines(HEADER, b'{"type":"plan/mode","seq":0,"time":0,"data":' + b"[" * depth + b"]" * depth + b"}")


def test_nesting_up_to_the_limit_is_read_and_written(tmp_path):
    log = read_log(put(tmp_path, nested(MAX_DEPTH - 1)))
    backend = JsonlBackend(tmp_path / "copy")
    backend.create(log.header)
    backend.append("s", log.events)
    assert backend.load("s").events == log.events


@pytest.mark.parametrize("depth", [MAX_DEPTH, 100_000])
def test_deeper_nesting_is_too_large(depth, tmp_path):
    with pytest.raises(TooLargeError, match="line 2.*nested"):
        read_log(put(tmp_path, nested(depth)))


@pytest.mark.parametrize(("limit", "value"), [("MAX_LINE_BYTES", 150), ("MAX_EVENTS", 2), ("MAX_LOG_BYTES", 300)])
def test_each_limit_is_enforced(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TooLargeError):
        read_log(put(tmp_path, lines(HEADER, *turn())))


def test_a_line_too_long_to_read_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 500)
    backend = JsonlBackend(tmp_path)
    backend.create(Header(id="s", created_at=0))
    with pytest.raises(TooLargeError):
        backend.append("s", [Event("plan/mode", 0, 0, "x" * 500)])
    assert backend.list() == []


def one_frame(piece, count):
    stream = zstandard.ZstdCompressor(level=1).compressobj()
    return b"".join(stream.compress(piece) for _ in range(count)) + stream.flush()


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is a Linux one")
@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: one_frame(b"\n" * limits.MIB, 1100), "decompresses to over"),
        (lambda: frames.compress(b" " * limits.MIB) * 50_000, "decompresses to over"),
        (lambda: one_frame(b"x" * limits.MIB, 70), "a line is over"),
        (lambda: one_frame(b"x" * limits.MIB, 900), "too-large"),
    ],
    ids=["one frame", "many frames", "one line", "more than the cap"],
)
@pytest.mark.slow
def test_a_bomb_is_refused_under_a_memory_cap(body, words, tmp_path):
    path = put(tmp_path, frames.compress(lines(HEADER)) + body())
    done = subprocess.run([sys.executable, "-c", CAPPED, "inspect", "--json", path], capture_output=True, text=True)
    assert json.loads(done.stdout)["error"] == "too-large"
    assert words in done.stdout
