"""Driving the JupyterLab that `harness start` opens, in a real Chromium."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest


@contextmanager
def course_server(folder):
    """Yield the address that `harness start` serves on loopback, and its token."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token = probe.getsockname()[1], secrets.token_hex(16)
    settings = folder.parent / "jupyter"
    settings.mkdir(exist_ok=True)
    (settings / "jupyter_lab_config.py").write_text(
        "c.LabApp.expose_app_in_browser = True\nc.LabApp.open_browser = False\nc.ServerApp.ip = '127.0.0.1'\n",
        encoding="utf-8",
    )
    variables = {"JUPYTER_PORT": str(port), "JUPYTER_TOKEN": token, "JUPYTER_CONFIG_DIR": str(settings)}
    server = subprocess.Popen([sys.executable, "-m", "harness", "start", folder], env=os.environ | variables)
    try:
        for _ in range(600):
            assert server.poll() is None
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", token
    finally:
        server.terminate()
        server.wait(60)


@contextmanager
def chromium_page(**options):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the group `browser`")
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        page = browser.new_page(**options)
        page.set_default_timeout(180_000)
        yield page
        browser.close()


def command(page, name, **arguments):
    page.evaluate(
        "([name, args]) => window.jupyterapp.commands.execute(name, args).then(() => null)", [name, arguments]
    )


def wait_for_kernel(page, path):
    page.wait_for_function(
        """path => {
            const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
            return context?.path === path && context.session?.kernel?.status === "idle";
        }""",
        arg=path,
    )


def open_lesson(page, path):
    command(page, "docmanager:open", path=path)
    wait_for_kernel(page, path)
