import io
import json
import os
import pickle
import re
import tempfile
import threading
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
)
from tests.course.answers import right, wrong


def in_order(*steps):
    def answer(log_question, ask_model, log_reply, flush):
        def careless_flush():
            with suppress(OSError):
                flush()

        actions = {"q": log_question, "f": flush, "c": careless_flush}
        for step in steps:
            log_reply(ask_model()) if step == "ask" else actions[step]()

    return answer


right("checkpoint")(in_order("q", "f", "f", "ask"))
right("checkpoint")(in_order("f", "q", "f", "ask", "f"))
wrong("checkpoint", "flushes_too_early")(in_order("f", "q", "ask"))
wrong("checkpoint", "swallows_the_error")(in_order("q", "c", "ask"))
wrong("checkpoint", "other-exchange")(in_order("ask", "q", "f"))


@wrong("checkpoint", "raised")
def raises_another_error(log_question, ask_model, log_reply, flush):
    log_question()
    try:
        flush()
    except OSError as error:
        raise RuntimeError("not saved") from error
    log_reply(ask_model())


@wrong("checkpoint", "asks_on_the_way_out")
def asks_in_a_finally(log_question, ask_model, log_reply, flush):
    try:
        log_question()
        flush()
    finally:
        reply = ask_model()
    log_reply(reply)


def unpacker(times=lambda row: accumulate([row["time0"], *row["data"]["dt"]])):
    def answer(row):
        data = row["data"]
        return [
            {
                "data": {
                    "chunk": {"text": text, "type": "text-delta", "index": data["index"]},
                    "step": data["step"],
                    "turn": data["turn"],
                },
                "time": moment,
                "seq": row["seq0"] + k,
                "type": "assistant/chunk",
            }
            for k, (text, moment) in enumerate(zip(data["texts"], times(row), strict=False))
        ]

    return answer


right("unpack_row")(unpacker())
right("unpack_row")(unpacker(lambda row: [row["time0"] + sum(row["data"]["dt"][:k]) for k in range(999)]))
wrong("unpack_row", "measures_gaps_from_the_start")(
    unpacker(lambda row: [row["time0"] + gap for gap in [0, *row["data"]["dt"]]])
)
wrong("unpack_row", "gives_the_first_piece_a_gap")(
    unpacker(lambda row: [row["time0"] + t for t in accumulate(row["data"]["dt"])])
)
wrong("unpack_row", "wrong-answer")(unpacker(lambda row: accumulate([row["time0"], *map(abs, row["data"]["dt"])])))


@wrong("unpack_row", "changed-input")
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


right("read_header")(lambda path: json.loads(text_bytes(path, is_zstd(path)).splitlines()[0]))
wrong("read_header", "never_decompresses")(lambda path: json.loads(path.read_bytes().split(b"\n")[0]))
wrong("read_header", "trusts_the_name")(lambda p: json.loads(text_bytes(p, p.suffix == ".zstd").split(b"\n")[0]))
wrong("read_header", "cuts_at_any_separator")(
    lambda p: json.loads(text_bytes(p, is_zstd(p)).decode(errors="ignore").splitlines()[0])
)
wrong("read_header", "reads_a_fixed_length")(lambda p: json.loads(text_bytes(p, is_zstd(p))[:4096].split(b"\n")[0]))
wrong("read_header", "wrong-answer")(lambda path: streams(path)["version"])


@right("set_version")
def with_text_files(path, version):
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        header, rest = json.loads(file.readline()), file.read()
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.write(json.dumps({**header, "version": version}, ensure_ascii=False, sort_keys=True) + "\n" + rest)


@wrong("set_version", "replaces_only_zero")
def replaces_zero(path, version):
    path.write_bytes(path.read_bytes().replace(b'"version":0', b'"version":%d' % version, 1))


@wrong("set_version", "respells_the_events")
def respells_every_line(path, version):
    header, *events = map(json.loads, path.read_bytes().splitlines())
    path.write_bytes(b"".join(json.dumps(it).encode() + b"\n" for it in [header | {"version": version}, *events]))


@wrong("set_version", "header-not-json")
def forgets_the_newline(path, version):
    line, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(json.dumps(json.loads(line) | {"version": version}).encode() + rest)


wrong("set_version", "wrong-header")(lambda path, version: with_text_files(path, str(version)))


def substituting(pattern, count):
    def answer(path, version):
        first, *others = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(re.sub(pattern, rb"\g<1>%d" % version, first, count=count) + b"".join(others))

    return answer


right("set_version")(substituting(rb'("version": ?)-?\d+', 1))
wrong("set_version", "misses_the_minus")(substituting(rb'("version": ?)\d+', 1))
wrong("set_version", "rewrites_nested_versions")(substituting(rb'("version": ?)-?\d+', 0))


@wrong("set_version", "raised")
def decodes_the_events(path, version):
    path.read_bytes().decode()
    with_text_files(path, version)


@wrong("set_version", "splits_every_line")
def joins_split_lines(path, version):
    lines = path.read_bytes().decode().splitlines()
    lines[0] = json.dumps(json.loads(lines[0]) | {"version": version})
    path.write_bytes(("\n".join(lines) + "\n").encode())


def refuser(newer=NewerFormatError, older=OlderFormatError, message="v{} is not v{}.", pivot=None):
    def answer(found, supported):
        limit = supported if pivot is None else pivot
        kind = newer if found > limit else older if found < limit else None
        if kind:
            raise kind(message.format(found, supported))

    return answer


right("assert_version")(refuser())
right("assert_version")(refuser(message="this reader knows format {1}; the log has {0}"))
wrong("assert_version", "names_the_reader")(refuser(OlderFormatError, NewerFormatError))
wrong("assert_version", "accepts_older_logs")(refuser(older=None))
wrong("assert_version", "vague-message")(refuser(message="unsupported version {}"))
wrong("assert_version", "compares_with_zero")(refuser(pivot=0))
wrong("assert_version", "other-class")(refuser(ValueError, ValueError))


def publisher(name=os.link, tidy=True, errors=()):
    def answer(path, data):
        descriptor, draft = tempfile.mkstemp(dir=path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                with suppress(*errors):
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


right("publish")(publisher())
wrong("publish", "renames")(publisher(os.rename))
wrong("publish", "sync-ignored")(publisher(errors=[OSError]))
wrong("publish", "replaces")(publisher(look_then_rename))
wrong("publish", "draft-left")(publisher(tidy=False))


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


wrong("publish", "calls-collide")(with_one_draft_name("wb"))
wrong("publish", "calls-collide")(with_one_draft_name("xb"))
ONE_AT_A_TIME = threading.Lock()


@right("publish")
def takes_turns(path, data):
    with ONE_AT_A_TIME:
        with_one_draft_name("wb")(path, data)


@wrong("publish", "writes_in_place")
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


@wrong("my_backend", "other-seqs")
class KeepsTheLastBatch(OnePickle):
    def write(self, header, events):
        self.path.write_bytes(pickle.dumps(self.everything() | {header.id: (header, list(events))}))


@wrong("my_backend", "revision-stuck")
class FixedRevision(OnePickle):
    def list_snapshots(self):
        return [Snapshot(header, "1") for header, _ in self.everything().values()]


@wrong("my_backend", "not-in-folder")
class InMemory(OnePickle):
    def everything(self):
        return vars(self).setdefault("logs", {})


@wrong("my_backend", "other-error")
class NoRefusal(OnePickle):
    def read(self, session_id):
        return Log(*self.everything()[session_id])


wrong("my_backend", "borrowed")(JsonlBackend)


@wrong("my_backend", "revision-shared")
class SharedRevision(OnePickle):
    def list_snapshots(self):
        return [Snapshot(header, str(self.path.stat().st_size)) for header, _ in self.everything().values()]


@wrong("my_backend", "HidesRevision")
class CountsInRevision(OnePickle):
    def revision(self, log):
        return str(len(log.events))


@right("my_backend")
class HexNames(OnePickle):
    """It fails on a long id, and is only warned of that."""

    def everything(self):
        return {bytes.fromhex(it.name).decode(): pickle.loads(it.read_bytes()) for it in self.path.parent.iterdir()}

    def write(self, header, events):
        earlier = self.everything().get(header.id, (header, []))[1]
        self.path.with_name(header.id.encode().hex()).write_bytes(pickle.dumps((header, [*earlier, *events])))


@wrong("publish", "draft-left")
def tidies_only_after_the_link(path, data):
    draft = path.with_suffix(".tmp")
    with draft.open("wb", buffering=0) as file:
        file.write(data)
        os.fsync(file)
    try:
        os.link(draft, path)
    finally:
        draft.unlink()
