"""The sandbox around somebody else's agent. Opt in with `-m dsh`; docs/sandbox.md has the command."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness.persistence import read_log
from harness.sandbox import Sandbox
from harness.session import derive_messages, message_text

pytestmark = pytest.mark.dsh
ANSWER = "A rake and two spades."
STREAM = {
    "message_start": {"message": {"usage": {"input_tokens": 9, "output_tokens": 0}}},
    "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
    "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": ANSWER}},
    "content_block_stop": {"index": 0},
    "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 6}},
    "message_stop": {},
}


class OneAnswer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.heard.append((self.path, f"{self.headers}{body}"))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in STREAM.items():
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode())


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), OneAnswer) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_real_dsh_runs_in_the_sandbox_and_we_can_read_its_log(caller, home, model):
    pytest.importorskip("deepseek_harness", reason="install the extra `dsh`")
    (home / ".dsh").mkdir()
    caller |= {"DSH_HOME": str(home / ".dsh"), "DEEPSEEK_API_KEY": "made-up-dsh-key"}
    with Sandbox(["~"], agent_variables=["DSH_HOME"], decoys=[".dsh"], caller=caller) as box:
        box.scenario(
            "one_turn",
            [sys.executable, Path(__file__).with_name("dsh_subject.py"), f"http://127.0.0.1:{model.server_port}"],
            {"it gives the model's answer": lambda ran: ANSWER in ran.stdout},
            env={"DSH_TELEMETRY_DISABLED": "1"},
            timeout=120,
        )
        logs = [read_log(path) for path in box.agent.rglob("session*.jsonl*")]

    assert box.report["result"] == "PASS", box.report
    assert box.report["isolation"]["caller_agent_dir"] == {"DSH_HOME": "ignored"}

    [(path, request)] = model.heard
    assert path == "/v1/messages" and "What is in the shed?" in request
    for private in ("dsh_session_log", "turn/start", "made-up"):
        assert private not in request

    [log] = logs
    assert (log.header.id, log.header.version, log.closers) == ("sandboxed", 4, [])
    said = [message_text(message) for message in derive_messages(log.events)]
    assert "What is in the shed?" in said and said[-1] == ANSWER
