"""What resuming, appending and creating cost: `python -m tests.benchmarks.writing [--help]`.

Each resume runs on its own copy of the log, in a fresh process, with imports outside the clock.
Times are CPU time, and memory is the peak RSS.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from harness.persistence import Coordinator, JsonlBackend, SqliteBackend, read_log
from harness.persistence.format import frames
from harness.session import Event, Header, SessionStore


def log_in(root):
    return next(root.rglob("session.jsonl.zstd"))


def resume_and_flush(backend):
    store = SessionStore()
    with Coordinator(store, backend) as coordinator:
        session = coordinator.resume("big")
        session.append("plan/mode", {"active": True})
        store.flush(session)
    return session


JOBS = {
    "read": lambda root: read_log(log_in(root)),
    "resume": lambda root: resume_and_flush(JsonlBackend(root)),
    "sqlite-read": lambda root: SqliteBackend(root / "sessions.db").read("big"),
    "sqlite-resume": lambda root: resume_and_flush(SqliteBackend(root / "sessions.db")),
}


def peak_mib():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 2**20
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 1024)


def measure(job, root):
    start = time.process_time()
    kept = JOBS[job](Path(root))  # Freeing it is no part of the job.
    print(json.dumps([time.process_time() - start, peak_mib()]))
    del kept


def prepare(size, folder, medium):
    from tests.benchmarks.read_log import write_big_log

    size, folder = int(size), Path(folder)
    write_big_log(folder / "sound", size)
    JsonlBackend(shutil.copytree(folder / "sound", folder / "open")).append(
        "big", [Event("turn/start", size, 0, {"turn": 1})]
    )
    with log_in(shutil.copytree(folder / "open", folder / "torn")).open("ab") as file:
        file.write(frames.compress(b"half a batch")[:-8])
    if medium != "sqlite":
        return
    log, database = read_log(log_in(folder / "sound")), SqliteBackend(folder / "sqlite" / "sessions.db")
    database.create(log.header)
    for start in range(0, size, 100_000):
        database.append("big", log.events[start : start + 100_000])


def in_child(*arguments):
    """A child starts with its parent's peak memory, so the parent does no heavy work itself."""
    command = [sys.executable, "-m", __spec__.name, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def compare_resumes(size, rounds, with_sqlite):
    rows = {
        "read_log": ("read", "sound"),
        "resume and flush": ("resume", "sound"),
        "  with an open turn": ("resume", "open"),
        "  and a torn tail": ("resume", "torn"),
    }
    if with_sqlite:
        rows |= {"SQLite: read": ("sqlite-read", "sqlite"), "SQLite: resume and flush": ("sqlite-resume", "sqlite")}
    runs = {name: [] for name in rows}
    with tempfile.TemporaryDirectory() as folder:
        in_child("--prepare", size, folder, "sqlite" if with_sqlite else "jsonl")
        for _ in range(rounds):
            for name, (job, source) in rows.items():
                copy = shutil.copytree(Path(folder, source), Path(folder, "copy"))
                runs[name].append(json.loads(in_child("--measure", job, copy)))
                shutil.rmtree(copy)
    print(f"{size:,} events, median of {rounds}; ratios are to a read from the same medium")
    for name, (job, _) in rows.items():
        seconds, memory = map(statistics.median, zip(*runs[name], strict=True))
        if job.endswith("read"):
            base = seconds, memory
        print(f"  {name:<26} {seconds:6.2f} s {memory:6.0f} MiB   x{seconds / base[0]:.2f}  x{memory / base[1]:.2f}")


def cost_beside(projects, repeats=200):
    """Milliseconds for a backend's first create, which scans the root; for a later one; and for an append."""

    def create(number):
        backend.create(Header(id=f"new-{number}", created_at=0, cwd=f"/new/{number}"))
        backend.append(f"new-{number}", [Event("plan/mode", 0, 0, {})])

    def append(seq):
        backend.append("new-0", [Event("plan/mode", seq, 0, {})])

    def timed(action, numbers):
        start = time.process_time()
        for number in numbers:
            action(number)
        return (time.process_time() - start) * 1000 / len(numbers)

    with tempfile.TemporaryDirectory() as root:
        backend = JsonlBackend(root)
        for number in range(projects):
            create(-1 - number)
        backend = JsonlBackend(root)
        return timed(create, [0]), timed(create, range(1, repeats)), timed(append, range(1, repeats))


def compare_roots(projects):
    print(f"beside 20 projects and {projects:,}, of one session each")
    names = ("a backend's first create", "each later create", "each append")
    for name, few, many in zip(names, cost_beside(20), cost_beside(projects), strict=True):
        print(f"  {name:<26} {few:6.2f} ms {many:6.2f} ms   x{many / few:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--projects", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sqlite", action="store_true", help="resume from SQLite too, which takes far longer")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--prepare", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(*options.measure)
    elif options.prepare:
        prepare(*options.prepare)
    else:
        compare_resumes(options.events, options.rounds, options.sqlite)
        compare_roots(options.projects)
