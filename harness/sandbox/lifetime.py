"""Running a subject under keeper.py, so that it is gone when we are, however we end."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.processes import Child, python, undisturbed
from harness.session.events import Json


@dataclass(frozen=True)
class Ran:
    exit_status: int | None = None
    stopped: str = ""  # why it did not end by itself
    stdout: str = ""
    stderr: str = ""
    strays: int = 0  # processes that outlived it, and had to be killed
    survivors: int = 0  # processes that could not be killed


def run_kept(order: Json) -> Ran:
    """Have keeper.py run a command, and wait until it has cleared up."""
    with Child(python(Path(__file__).with_name("keeper.py"))) as keeper:
        try:
            keeper.send(json.dumps(order).encode() + b"\n")
            answer = keeper.output.readline()
        finally:
            with undisturbed():
                keeper.process.communicate()  # This closes its input, which tells it to stop.
        if not answer:
            raise OSError(f"the sandbox's keeper died with status {keeper.process.returncode}: {keeper.errors()}")
    return Ran(**json.loads(answer))
