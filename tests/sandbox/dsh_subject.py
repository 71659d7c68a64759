"""One turn of the real dsh: `dsh_subject.py MODEL_URL`. Run it in a sandbox, as test_real_dsh.py does."""

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    from deepseek_harness import DeepSeekHarness

    home = Path(os.environ["DSH_HOME"])
    # Unless these are off, each model request also carries the session log and the list of plugins.
    rows = [{"id": name, "disabled": True} for name in ("session-log-deepseek", "plugin-package-inventory-deepseek")]
    patch = home / "private.yml"
    patch.write_text(json.dumps(rows), encoding="utf-8")
    options = {"dsh_home": str(home), "profile": "sdk-minimal", "patches": (str(patch),)}
    with DeepSeekHarness(base_url=sys.argv[1], api_key="dummy", shutdown_timeout_seconds=10, **options) as dsh:
        print(dsh.run("What is in the shed?", session_id="sandboxed").final_response)
