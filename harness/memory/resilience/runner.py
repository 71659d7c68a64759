"""Running the gates and reporting on them. There is no score: one broken contract is a failure."""

import inspect
import json
import os
import queue
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import disk
from harness.i18n import _
from harness.memory.errors import RemoteMemoryValidationError
from harness.memory.resilience.gates import CASES, Gate
from harness.memory.resilience.trial import OpenStore, Trial
from harness.memory.store import RemoteMemoryStore

REPORT_NAME, REPORT_VERSION = "memory-resilience-report.json", 1
Json = dict[str, Any]


def evaluate(
    open_store: OpenStore = RemoteMemoryStore, cases: Mapping[str, Gate] = CASES, *, timeout: float = 60.0
) -> Json:
    """Run each case against a kind of store, in a fresh folder, for at most `timeout` seconds."""
    if not cases:
        raise RemoteMemoryValidationError("there are no cases to run, and running none proves nothing")
    results = [
        {
            "case_id": name,
            "contract": _(getattr(gate, "contract", None) or inspect.getdoc(gate) or ""),
            **_run(gate, open_store, timeout),
        }
        for name, gate in cases.items()
    ]
    return {"version": REPORT_VERSION, "passed": all(result["passed"] for result in results), "cases": results}


def write_report(report: Json, output_dir: str | os.PathLike[str]) -> Path:
    path = Path(output_dir, REPORT_NAME)
    if path.parent.exists() and not path.parent.is_dir():
        raise RemoteMemoryValidationError(f"{path.parent} is a file, and the report needs a folder")
    disk.make_directory(path.parent)
    disk.replace(path, json.dumps(report, indent=2, default=repr).encode("ascii") + b"\n")
    return path


def _run(gate: Gate, open_store: OpenStore, timeout: float) -> Json:
    results: queue.SimpleQueue[Json] = queue.SimpleQueue()
    with Trial(open_store) as trial:
        # A thread cannot be stopped. One that hangs is left behind, and leaving the trial kills its processes.
        threading.Thread(target=lambda: results.put(_judge(gate, trial)), daemon=True).start()
        try:
            return results.get(timeout=timeout)
        except queue.Empty:
            return {"observed": "timed out", "evidence": {"seconds": timeout}, "passed": False}


def _judge(gate: Gate, trial: Trial) -> Json:
    try:
        if not (findings := gate(trial)):
            raise ValueError("the gate checked nothing")
        evidence = {claim: {"seen": seen, "demanded": demanded} for claim, (seen, demanded) in findings.items()}
        broken = [claim for claim, (seen, demanded) in findings.items() if seen != demanded]
    except BaseException as error:  # Even sys.exit() fails this case only.
        said = str(error).replace(str(trial.root), "…")
        return {"observed": f"unexpected {type(error).__name__}", "evidence": {"error": said}, "passed": False}
    headline = next(iter(broken or findings))
    return {"observed": f"{headline}: {findings[headline][0]}", "evidence": evidence, "passed": not broken}
