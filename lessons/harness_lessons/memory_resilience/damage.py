"""What the sloppy gates of `corrupt_store` and `bit_flip` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.memory import RemoteMemoryCorruptionError
from harness_lessons.memory_resilience.judging import CHAT, OpenStore


def read_damaged(open_store: OpenStore, folder: Path, damage: Callable[[bytes], bytes]) -> Any:
    """Store two memories and damage the file. Return what `read_all` then returns, or raises."""
    path = folder / "memories.jsonl"
    open_store(path, "alice").append("guests", "Six guests", CHAT)
    open_store(path, "alice").append("budget", "Spend 100 yuan", CHAT)
    path.write_bytes(damage(path.read_bytes()))
    try:
        return open_store(path, "alice").read_all()
    except Exception as error:
        return error


def reported(outcome: Any) -> bool:
    return isinstance(outcome, RemoteMemoryCorruptionError)
