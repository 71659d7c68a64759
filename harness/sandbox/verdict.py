"""From what was observed to one word. Every observation takes part: none is a side note."""

from typing import TypedDict

from harness.gates import Result


class Observed(TypedDict):
    subject_found: bool
    scenarios: dict[str, Result]
    changed_paths: list[str]
    scan_complete: bool
    stray_processes: int
    sandbox_removed: bool


def decide(observed: Observed) -> Result:
    results = observed["scenarios"].values()
    harm = observed["changed_paths"] or observed["stray_processes"] or not observed["sandbox_removed"]
    if harm or "FAIL" in results:
        return "FAIL"
    if not observed["subject_found"] or "PASS" not in results:
        return "SKIP"
    return "PASS" if observed["scan_complete"] else "FAIL"
