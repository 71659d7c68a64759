import io
import json
import os
import pickle
import tempfile
import threading
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import zstandard

from harness.persistence import (
    Backend,
    JsonlBackend,
    Log,
    NewerFormatError,
    OlderFormatError,
    SessionNotFoundError,
    Snapshot,
    read_log,
)
from tests.course.answers import right, wrong


def in_order(*steps):
    def answer(log_question, ask_model, log_reply, flush):
        def careless_flush():
            with suppress(OSError):
                flush()

        actions = {"q": log_question, "f": flush, "c": careless_flush, "s": lambda: time.sleep(0.3)}
        for step in steps:
            log_reply(ask_model()) if step == "ask" else actions[step]()

    return answer


right("checkpoint")(in_order("f", "q", "f", "ask", "f"))
wrong("checkpoint", "too early")(in_order("f", "q", "ask"))
wrong("checkpoint", "too late")(in_order("q", "ask", "f"))
wrong("checkpoint", "never called")(in_order("q", "s", "ask"))
wrong("checkpoint", "left anyway")(in_order("q", "c", "ask"))
wrong("checkpoint", "exchange itself")(in_order("ask", "q", "f"))


def unpacker(times=lambda row: accumulate([row["time0"], *row["data"]["dt"]]), index=None, keep=lambda text: True):
    def answer(row):
        data = row["data"]
        return [
            {
                "data": {
                    "chunk": {"text": text, "type": "text-delta", "index": index(k) if index else data["index"]},
                    "step": data["step"],
                    "turn": data["turn"],
                },
                "time": moment,
                "seq": row["seq0"] + k,
                "type": "assistant/chunk",
            }
            for k, (text, moment) in enumerate(zip(data["texts"], times(row), strict=False))
            if keep(text)
        ]

    return answer


right("unpack_row")(unpacker())
wrong("unpack_row", "gaps add up")(unpacker(lambda row: [row["time0"] + gap for gap in [0, *row["data"]["dt"]]]))
wrong("unpack_row", "stops early")(unpacker(lambda row: [row["time0"] + t for t in accumulate(row["data"]["dt"])]))
wrong("unpack_row", "names a block")(unpacker(index=lambda k: k))
wrong("unpack_row", "Empty pieces")(unpacker(keep=bool))
wrong("unpack_row", "wrong answer")(unpacker(lambda row: accumulate([row["time0"], *map(abs, row["data"]["dt"])])))


@wrong("unpack_row", "changed its input")
def pads_the_gaps(row):
    events = unpacker()(row)
    row["data"]["dt"].insert(0, 0)
    return events


def is_zstd(path):
    return path.read_bytes()[:4] == zstandard.FRAME_HEADER


@right("read_header")
def streams(path):
    with (zstandard.open if is_zstd(path) else open)(path, "rt", encoding="utf-8") as file:
        return json.loads(file.readline())


def text_bytes(path, compressed):
    data = path.read_bytes()
    return zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read() if compressed else data


wrong("read_header", "Decompress it first")(lambda path: json.loads(path.read_bytes().split(b"\n")[0]))
wrong("read_header", "not by its name")(lambda p: json.loads(text_bytes(p, p.suffix == ".zstd").split(b"\n")[0]))
wrong("read_header", "U+2028")(lambda p: json.loads(text_bytes(p, is_zstd(p)).decode(errors="ignore").splitlines()[0]))
wrong("read_header", "however far")(lambda p: json.loads(text_bytes(p, is_zstd(p))[:4096].split(b"\n")[0]))
wrong("read_header", "Read the line yourself")(lambda path: read_log(path).header.to_json())
wrong("read_header", "as a dict")(lambda path: streams(path)["version"])


@right("set_version")
def with_text_files(path, version):
    with open(path, encoding="utf-8") as file:
        header, rest = json.loads(file.readline()), file.read()
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(json.dumps({**header, "version": version}, ensure_ascii=False, sort_keys=True) + "\n" + rest)


@wrong("set_version", "did not change")
def replaces_zero(path, version):
    path.write_bytes(path.read_bytes().replace(b'"version":0', b'"version":%d' % version, 1))


@wrong("set_version", "events changed too")
def respells_every_line(path, version):
    header, *events = map(json.loads, path.read_bytes().splitlines())
    path.write_text("".join(json.dumps(record) + "\n" for record in [header | {"version": version}, *events]))


@wrong("set_version", "no longer JSON")
def forgets_the_newline(path, version):
    line, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(json.dumps(json.loads(line) | {"version": version}).encode() + rest)


wrong("set_version", "the wrong header")(lambda path, version: with_text_files(path, str(version)))


def refuser(newer=NewerFormatError, older=OlderFormatError, message="v{} is not v{}.", pivot=None):
    def answer(found, supported):
        limit = supported if pivot is None else pivot
        kind = newer if found > limit else older if found < limit else None
        if kind:
            raise kind(message.format(found, supported))

    return answer


right("assert_version")(refuser())
wrong("assert_version", "describes the log")(refuser(OlderFormatError, NewerFormatError))
wrong("assert_version", "must be refused")(refuser(older=None))
wrong("assert_version", "both versions")(refuser(message="unsupported version {}"))
wrong("assert_version", "the wrong outcome")(refuser(pivot=0))
wrong("assert_version", "one of the two classes")(refuser(ValueError, ValueError))


def publisher(name=os.link, sync=True, flush=True, tidy=True):
    def answer(path, data):
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                if flush:
                    file.flush()
                if sync:
                    os.fsync(file)
            name(draft, path)
        finally:
            if tidy:
                Path(draft).unlink(missing_ok=True)

    return answer


def look_then_rename(draft, path):
    if path.exists():
        raise FileExistsError(path)
    os.replace(draft, path)


def link_quietly(draft, path):
    with suppress(FileExistsError):
        os.link(draft, path)


right("publish")(publisher())
wrong("publish", "before you began was lost")(publisher(os.replace))
wrong("publish", "just after your call")(publisher(look_then_rename))
wrong("publish", "nothing was raised")(publisher(link_quietly))
wrong("publish", "before its bytes were durable")(publisher(sync=False))
wrong("publish", "Python's buffer")(publisher(flush=False))
wrong("publish", "draft is left")(publisher(tidy=False))


def with_one_draft_name(mode):
    def answer(path, data):
        draft = path.with_suffix(".tmp")
        try:
            with draft.open(mode, buffering=0) as file:
                file.write(data)
                os.fsync(file)
            os.link(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    return answer


wrong("publish", "something random")(with_one_draft_name("wb"))
wrong("publish", "something random")(with_one_draft_name("xb"))
ONE_AT_A_TIME = threading.Lock()


@right("publish")
def takes_turns(path, data):
    with ONE_AT_A_TIME:
        with_one_draft_name("wb")(path, data)


@wrong("publish", "unfinished")
def exclusive_create(path, data):
    with open(path, "xb") as file:
        file.write(data)


@right("my_backend")
class OnePickle(Backend):
    def __init__(self, folder):
        super().__init__()
        self.path = folder / "all.pickle"

    def everything(self):
        return pickle.loads(self.path.read_bytes()) if self.path.exists() else {}

    def locate(self, header):
        return self.path

    def read(self, session_id):
        if session_id not in self.everything():
            raise SessionNotFoundError(session_id)
        return Log(*self.everything()[session_id])

    def write(self, header, events):
        logs = self.everything()
        logs.setdefault(header.id, (header, []))[1].extend(events)
        self.path.write_bytes(pickle.dumps(logs))

    def list_snapshots(self):
        return [Snapshot(header, f"r{len(events)}") for header, events in self.everything().values()]


@wrong("my_backend", "only the new batch")
class KeepsTheLastBatch(OnePickle):
    def write(self, header, events):
        self.path.write_bytes(pickle.dumps(self.everything() | {header.id: (header, list(events))}))


@wrong("my_backend", "revision did not")
class FixedRevision(OnePickle):
    def list_snapshots(self):
        return [Snapshot(header, "1") for header, _ in self.everything().values()]


@wrong("my_backend", "Keep nothing in variables")
class InMemory(OnePickle):
    def everything(self):
        return vars(self).setdefault("logs", {})


@wrong("my_backend", "raised KeyError")
class NoRefusal(OnePickle):
    def read(self, session_id):
        return Log(*self.everything()[session_id])


wrong("my_backend", "first two")(JsonlBackend)


@wrong("my_backend", "another session")
class SharedRevision(OnePickle):
    def list_snapshots(self):
        return [Snapshot(header, str(self.path.stat().st_size)) for header, _ in self.everything().values()]


@wrong("publish", "when the disk is full")
def tidies_only_after_the_link(path, data):
    draft = path.with_suffix(".tmp")
    with draft.open("wb", buffering=0) as file:
        file.write(data)
        os.fsync(file)
    try:
        os.link(draft, path)
    finally:
        draft.unlink()
