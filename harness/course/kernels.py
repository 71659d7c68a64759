"""Running a notebook in a fresh kernel of this very environment, in a scratch folder."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat import NotebookNode

from harness.course.verdict import LEDGER, STRICT


@contextmanager
def running(notebook: NotebookNode, variables: Mapping[str, str], **options: Any) -> Iterator[NotebookClient]:
    """A client whose kernel has started. Whatever the kernel starts or leaves goes with it."""
    with tempfile.TemporaryDirectory(prefix="harness-run-", ignore_cleanup_errors=True) as name:
        work, temp = Path(name, "work"), Path(name, "tmp")
        work.mkdir()
        temp.mkdir()
        environment = {key: value for key, value in os.environ.items() if key not in (LEDGER, STRICT)}
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temp))
        environment |= {"IPYTHONDIR": str(temp / "ipython"), "HARNESS_RUN": name, **variables}
        # With no folders to search, "python3" can only be the interpreter that is running now.
        manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        client = NotebookClient(notebook, km=manager, record_timing=False, shutdown_kernel="immediate", **options)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        try:
            with client.setup_kernel(cleanup_kc=True, cwd=str(work), env=environment, **quiet):
                yield client
        finally:
            _kill_marked(name)


def execute(notebook: NotebookNode, *, strict: bool) -> NotebookNode:
    """Run every cell, keeping the outputs. With `strict`, a check that does not pass raises."""
    with running(notebook, {STRICT: "all"} if strict else {}, timeout=300, coalesce_streams=True) as client:
        for index, cell in enumerate(notebook.cells):
            client.execute_cell(cell, index, execution_count=client.code_cells_executed + 1)
    return notebook


def _kill_marked(mark: str) -> None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HARNESS_RUN") == mark:
                process.kill()
