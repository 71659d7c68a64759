import pytest

from harness.agent import AgentProcess, Call, Job, Reply
from harness.persistence import JsonlBackend


def job(root, **options):
    replies = [Reply(calls=[Call("read", {"path": "x"})]), Reply("Done.")]
    return Job(
        **({"root": str(root), "session_id": "s", "prompts": ["Go"], "replies": replies, "window": 3600} | options)
    )


def kill_at(root, point, **options):
    with AgentProcess(job(root, pause_at=(point, 1), **options)) as process:
        process.wait_until_paused()
        process.kill()


def test_without_checkpoints_a_kill_loses_the_request(tmp_path):
    kill_at(tmp_path, "request", checkpoints=False)
    assert JsonlBackend(tmp_path).list() == []


def test_a_session_killed_in_a_tool_resumes(tmp_path):
    kill_at(tmp_path, "tool")
    assert JsonlBackend(tmp_path).read_from("s", 0).events[-1].type == "tool/call"
    with AgentProcess(job(tmp_path)) as process:
        process.wait()
    events = JsonlBackend(tmp_path).read_from("s", 0).events
    assert [event.data["reason"]["kind"] for event in events if event.type == "turn/end"] == [
        "interrupted",
        "completed",
    ]


def test_a_failing_child_says_why(tmp_path):
    with AgentProcess(job(tmp_path, replies=[])) as process, pytest.raises(RuntimeError, match="no reply left"):
        process.wait()
