"""Running a real process away from the caller's files, and proving that it stayed away (lesson 4)."""

from harness.sandbox.box import Sandbox
from harness.sandbox.evidence import evidence_folder, write_evidence
from harness.sandbox.qa import run_qa
from harness.sandbox.scans import Limits

__all__ = ["Limits", "Sandbox", "evidence_folder", "run_qa", "write_evidence"]
