"""The OpenAI Agents SDK on its defaults, with a SQLiteSession."""

import os
import sys

from agents import Agent, Runner, SQLiteSession, function_tool, set_default_openai_api, set_tracing_disabled
from shop import order

set_tracing_disabled(True)
set_default_openai_api("chat_completions")


@function_tool
def place_order(item: str) -> str:
    """Order one item from the shop."""
    return order(item)


agent = Agent(name="keeper", model="drill", tools=[place_order])
session = SQLiteSession("conversation", os.path.join(os.environ["DRILL_STATE"], "session.db"))
print(Runner.run_sync(agent, sys.stdin.buffer.read().decode(), session=session).final_output)
