"""A real agent loop around a scripted model: enough of an agent to have something to lose."""

from harness.agent.loop import Agent, Tool
from harness.agent.model import Call, Reply, ScriptedModel
from harness.agent.process import AgentProcess, Job

__all__ = ["Agent", "AgentProcess", "Call", "Job", "Reply", "ScriptedModel", "Tool"]
