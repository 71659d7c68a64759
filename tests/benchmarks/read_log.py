"""How fast a validating `read_log` is: `python -m tests.benchmarks.read_log [--help]`.

Each measurement is one read in a fresh process, with start-up and imports outside the clock.
The contenders take turns, so that a busy machine slows them alike. Memory is the peak RSS.
"""

import argparse
import io
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import zstandard

from harness.agent import Agent, Call, Reply, ScriptedModel
from harness.persistence import JsonlBackend, read_log
from harness.persistence.format.writer import encode_batch, encode_header
from harness.session import Event, Header, Session

WORDS = ["the", "log", "is", "folded", "into", "state", "before", "each", "request", "日志", "恢复"]


def write_big_log(root, total):
    """Turns of our own agent, a tool call and an answer each, with a frame for every checkpoint."""
    chance, header = random.Random(0), Header(id="big", created_at=0, cwd="/workspace")

    def words(low, high):
        return " ".join(chance.choices(WORDS, k=chance.randint(low, high)))

    def search(agent, query):
        return words(20, 200)

    def one_turn():
        replies = [
            Reply("", [Call("search", {"query": words(10, 40)})], words(20, 100)),
            Reply(words(20, 100), [], words(20, 100)),
        ]
        agent, cuts = Agent(Session(), ScriptedModel(replies), tools=[search]), []
        for point in ("request", "tool"):
            agent.before(point, lambda: cuts.append(agent.session.next_seq))
        agent.run(words(5, 30))
        events = agent.session.events
        return [events[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    turns, path, seq = [one_turn() for _ in range(200)], JsonlBackend(root).locate(header), 0
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        file.write(encode_header(header, compress=True))
        while total - seq > 600:
            batches = chance.choice(turns)
            for batch in batches:
                file.write(encode_batch([moved(event, seq) for event in batch], compress=True))
            seq += sum(map(len, batches))
        file.write(
            encode_batch([Event("plan/mode", n, 0, {"active": False}) for n in range(seq, total)], compress=True)
        )


def moved(event, by):
    sources = event.source_event_seqs and [seq + by for seq in event.source_event_seqs]
    return Event(event.type, event.seq + by, event.time, event.data, sources, event.surface_op)


def plain_json(path):
    """The baseline: `json.loads` on each line, and rows unpacked into dicts. It checks nothing."""
    events = []
    with io.BufferedReader(zstandard.open(path)) as lines:
        for record in map(json.loads, lines):
            if "seq0" not in record:
                events.append(record)
                continue
            data, moment = record["data"], record["time0"]
            for k, (piece, gap) in enumerate(zip(data.get("texts") or data["args"], [0, *data["dt"]], strict=True)):
                moment += gap
                chunk = {"type": record["type"], "index": data["index"], "text": piece}
                payload = {"turn": data["turn"], "step": data["step"], "chunk": chunk}
                events.append({"type": "assistant/chunk", "seq": record["seq0"] + k, "time": moment, "data": payload})
    return events[1:]


def read_every_payload(path):
    return [event for event in read_log(path).events if event.data is not None]


READERS = {
    "read_log": lambda path: read_log(path).events,
    "read_log, then every payload": read_every_payload,
    "plain json": plain_json,
}


def measure(reader, root):
    (path,) = Path(root).rglob("session.jsonl.zstd")
    start = time.perf_counter()
    events = READERS[reader](path)
    seconds = time.perf_counter() - start
    print(json.dumps({"events": len(events), "seconds": seconds, "maxRssMiB": peak_mib()}))


def peak_mib():
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 2**20
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def compare(root, rounds, rival):
    commands = {name: [sys.executable, "-m", __spec__.name, "--measure", name, str(root)] for name in READERS}
    if rival:
        commands["rival"] = [part.replace("{root}", str(root)) for part in shlex.split(rival)]
    runs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
    (count,) = {run["events"] for results in runs.values() for run in results}
    medians = {
        name: [statistics.median(run[key] for run in runs[name]) for key in ("seconds", "maxRssMiB")] for name in runs
    }
    base = "rival" if rival else "plain json"
    print(f"{count:,} events, median of {rounds}; ratios are to {base}")
    for name, (seconds, memory) in medians.items():
        ratios = f"time x{seconds / medians[base][0]:.2f}  memory x{memory / medians[base][1]:.2f}"
        print(f"  {name:<30} {seconds:6.2f} s {memory:6.0f} MiB   {ratios}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="*", help="sessions folders of one zstd log each; default: generated ones")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--rival", help="a command that reads {root} and prints JSON with events, seconds and maxRssMiB"
    )
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure(options.measure, *options.roots)
    elif options.roots:
        for given in options.roots:
            compare(given, options.rounds, options.rival)
    else:
        for size in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as scratch:
                write_big_log(scratch, size)
                compare(scratch, options.rounds, options.rival)
