"""A small, real agent: a loop over a session's log, with a scripted model or one behind a server (docs/agent.md)."""

from harness.agent.chat import ChatModel
from harness.agent.loop import Agent, Tool
from harness.agent.model import Call, Model, ModelError, Reply, ScriptedModel
from harness.agent.process import AgentProcess, Job

__all__ = ["Agent", "AgentProcess", "Call", "ChatModel", "Job", "Model", "ModelError", "Reply", "ScriptedModel", "Tool"]
