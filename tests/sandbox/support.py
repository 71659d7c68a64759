import sys
import time

import psutil

from harness.sandbox import Sandbox

RAN = {"it ran": lambda ran: True}


def python(code, *arguments):
    return [sys.executable, "-I", "-S", "-c", f"import os, subprocess, sys, time\n{code}", *map(str, arguments)]


def report_on(caller, code, *arguments, timeout=60, protect=("~/.harness",), **options):
    with Sandbox(protect, caller=caller, **options) as box:
        box.scenario("it", python(code, *arguments), RAN, timeout=timeout)
    return box.report


def checks(report):
    return [reason["check"] for reason in report["reasons"]]


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
