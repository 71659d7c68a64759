"""LangChain's agent on LangGraph, on its defaults, with a SqliteSaver."""

import os
import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from shop import order

os.environ["LANGSMITH_TRACING"] = "false"


def place_order(item: str) -> str:
    """Order one item from the shop."""
    return order(item)


with SqliteSaver.from_conn_string(os.path.join(os.environ["DRILL_STATE"], "graph.db")) as saver:
    agent = create_agent(ChatOpenAI(model="drill"), [place_order], checkpointer=saver)
    thread = {"configurable": {"thread_id": "conversation"}}
    state = agent.invoke({"messages": [("user", sys.stdin.buffer.read().decode())]}, thread)
    print(state["messages"][-1].text)
