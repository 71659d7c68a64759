"""The drill's shop, for the agents in this folder."""

import json
import os
import urllib.request


def order(item: str, key: str | None = None) -> str:
    """An order that repeats an earlier one's key is not placed again."""
    headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
    request = urllib.request.Request(os.environ["DRILL_TOOL_URL"], json.dumps({"item": item}).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)["result"]


def whole_characters(text: str) -> str:
    """Half an emoji becomes a question mark."""
    return text.encode(errors="replace").decode()
