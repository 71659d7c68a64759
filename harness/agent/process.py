"""The agent as a process of its own, so that it can really be killed."""

import itertools
import sys
import threading
from pathlib import Path
from typing import Literal, Self

import msgspec

from harness.agent.bundle import load_plugins
from harness.agent.loop import Agent, Point
from harness.agent.model import Reply, ScriptedModel
from harness.agent.settings import agent_directory
from harness.persistence import Coordinator, JsonlBackend, SessionNotFoundError, install_checkpoints
from harness.processes import Child, python
from harness.session import Session, SessionStore

PAUSED = b"paused"


class Job(msgspec.Struct, kw_only=True):
    """What a child agent is to do. It resumes the session if `root` already holds it."""

    root: str
    session_id: str
    prompts: list[str]
    replies: list[Reply]
    workspace: str | None = None
    compression: Literal["zstd", "none"] = "zstd"
    window: float = 0.2
    checkpoints: bool = True
    # ("request", 2): stand still as the second request leaves, after any checkpoint, and wait to be killed.
    pause_at: tuple[Point, int] | None = None
    plugins: bool = False  # Load what the agent directory names. Otherwise that folder is never read.


class AgentProcess:
    """Starts a job in a child process. As a context manager, it never leaves the child behind."""

    def __init__(self, job: Job, *, timeout: float = 60.0) -> None:
        orders = msgspec.json.encode(job) + b"\n"
        self._child = Child(python("-m", "harness.agent"))
        self._child.send(orders)
        self.child = self._child.process
        self._deadline = threading.Timer(timeout, self.kill)
        self._deadline.daemon = True
        self._deadline.start()

    def wait_until_paused(self) -> None:
        if self._child.output.readline().strip() != PAUSED:
            raise self._failure("ended before it reached its pause")

    def wait(self) -> None:
        if self.child.wait() != 0:
            raise self._failure("failed")

    def kill(self) -> None:
        """No handler runs and no buffer is flushed."""
        self._child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._deadline.cancel()
        self._child.close()

    def _failure(self, what: str) -> RuntimeError:
        return RuntimeError(f"the agent {what} (status {self.child.wait()})\n{self._child.errors()}")


def run_job(job: Job) -> None:
    """The child's side."""
    store = SessionStore()
    with Coordinator(store, JsonlBackend(job.root, compression=job.compression), window=job.window) as coordinator:
        session = resume_or_create(coordinator, job.session_id)
        agent = Agent(session, ScriptedModel(job.replies), workspace=Path(job.workspace) if job.workspace else None)
        if job.plugins:
            try:
                load_plugins(agent, agent_directory())
            except (OSError, ValueError) as error:
                sys.exit(f"cannot load the plugins: {error}")
        if job.checkpoints:
            install_checkpoints(agent, store)
        if job.pause_at:
            _arrange_pause(agent, *job.pause_at)
        for prompt in job.prompts:
            agent.run(prompt)


def resume_or_create(coordinator: Coordinator, session_id: str) -> Session:
    try:
        return coordinator.resume(session_id)
    except SessionNotFoundError:
        return coordinator.store.add(Session(session_id))


def _arrange_pause(agent: Agent, point: Point, occurrence: int) -> None:
    visits = itertools.count(1)

    def pause() -> None:
        if next(visits) == occurrence:
            print(PAUSED.decode(), flush=True)
            sys.stdin.read()  # This returns only if the parent has gone.
            sys.exit("the parent went away")

    agent.before(point, pause)
