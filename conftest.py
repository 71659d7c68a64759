"""Every test, and every lesson that nbval runs, gets a stand-in home."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

collect_ignore = ["tests/samples"]  # The notebook in there is data, not a lesson to run.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config: pytest.Config) -> None:
    home = Path(tempfile.mkdtemp(prefix="harness-home-"))
    patch = pytest.MonkeyPatch()
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    config.add_cleanup(patch.undo)
    for name in list(os.environ):
        if name.startswith(("XDG_", "JUPYTER", "IPYTHON", "MPLCONFIGDIR", "DSH_", "HARNESS_LANGUAGE")):
            patch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, str(home))
    # Build the font cache now. A kernel that has to build it starts slowly, and may say so in a cell's output.
    import matplotlib.font_manager  # noqa: F401
