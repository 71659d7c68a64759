import json
import subprocess
import sys

import pytest


@pytest.mark.slow
def test_our_own_agent_passes_all_eight_gates():
    command = [sys.executable, "-m", "harness", "drill", "--json", "--", sys.executable, "-m", "harness.agent"]
    done = subprocess.run(command, capture_output=True)
    gates = json.loads(done.stdout)["gates"]
    unstaged = {"full_disk"} if sys.platform != "linux" else set()  # Not every system can limit a file's size.
    failed = {name: gate["observed"] for name, gate in gates.items() if gate["result"] != "PASS"}
    assert len(gates) == 8 and failed.keys() <= {name for name in unstaged if gates[name]["result"] == "SKIP"}, failed
