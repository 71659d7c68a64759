"""The crash drill: what does any agent still know after a crash? (lesson 7, docs/drill.md)"""

from harness.drill.gates import GATES
from harness.drill.report import GateReport, Report
from harness.drill.runner import drill
from harness.drill.story import Step

__all__ = ["GATES", "GateReport", "Report", "Step", "drill"]
