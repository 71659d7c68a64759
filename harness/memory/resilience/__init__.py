"""The failure gates of the memory store: what `harness resilience` runs."""

from harness.memory.resilience.gates import CASES
from harness.memory.resilience.runner import evaluate, write_report

__all__ = ["CASES", "evaluate", "write_report"]
