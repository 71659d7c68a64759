"""Stores that share no code with ours, only its errors and `MemorySource`: right ones, then each with one defect."""

import gzip
import hashlib
import json
import os
import sqlite3
import time
import uuid
import zlib
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import filelock

from harness.memory import (
    MemorySource,
    RemoteMemoryConflictError,
    RemoteMemoryCorruptionError,
    RemoteMemoryDuplicateError,
    RemoteMemoryScopeError,
)


class Base:
    """A memory is a line of ASCII with its digest. A subclass says where lines are kept, and how writers take turns."""

    def __init__(self, path, user_id):
        self.path, self.user_id = Path(path), user_id

    def append(self, memory_id, content, source):
        fields = [source.source_id, source.source_type, source.title, source.captured_at and str(source.captured_at)]
        text = json.dumps([self.user_id, memory_id, time.time(), content, fields])
        with self.turn():
            for old in self.parse(lines := self.load()):
                if old.memory_id == memory_id:
                    same = (old.content, old.source) == (content, source)
                    raise RemoteMemoryDuplicateError() if same else RemoteMemoryConflictError()
            self.save(lines, f"{self.digest(text)} {text}".encode())

    def read_all(self):
        with self.turn():
            return self.parse(self.load())

    def parse(self, lines):
        memories = []
        for line in lines:
            digest, _, text = line.decode("latin-1").partition(" ")
            if digest != self.digest(text):
                raise RemoteMemoryCorruptionError("a digest does not match")
            owner, memory_id, _, content, (*source, when) = json.loads(text)
            if owner != self.user_id:
                raise RemoteMemoryScopeError("use your own store instead")
            source = MemorySource(*source, when and datetime.fromisoformat(when))
            memories.append(SimpleNamespace(memory_id=memory_id, content=content, source=source))
        return memories

    def digest(self, text):
        return hashlib.sha256(text.encode()).hexdigest()

    def turn(self):
        return filelock.FileLock(f"{self.path}.lock", timeout=30)


class Sqlite(Base):
    JOURNAL = "DELETE"

    def __init__(self, path, user_id):
        super().__init__(path, user_id)
        self.database = sqlite3.connect(path, timeout=30, isolation_level=None)

    @contextmanager
    def turn(self):
        try:
            with super().turn():  # Changing the journal's mode does not wait for other connections.
                self.database.execute(f"PRAGMA journal_mode = {self.JOURNAL}")
            with self.database:
                self.database.execute("BEGIN IMMEDIATE")
                self.database.execute("CREATE TABLE IF NOT EXISTS memories (line BLOB)")
                yield
        except sqlite3.DatabaseError as error:
            raise RemoteMemoryCorruptionError(str(error)) from error

    def load(self):
        return [line for (line,) in self.database.execute("SELECT line FROM memories ORDER BY rowid")]

    def save(self, lines, line):
        self.database.execute("INSERT INTO memories VALUES (?)", [line])

    def close(self):
        self.database.close()


class SqliteWal(Sqlite):
    JOURNAL = "WAL"


class WholeJson(Base):
    def load(self):
        try:
            return [line.encode() for line in json.loads(self.unpack(self.path.read_bytes()))]
        except FileNotFoundError:
            return []
        except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise RemoteMemoryCorruptionError(str(error)) from error

    def save(self, lines, line):
        self.put(self.pack(json.dumps([line.decode() for line in (*lines, line)], indent=1).encode()))

    def put(self, data):
        (draft := self.path.with_suffix(".tmp")).write_bytes(data)
        os.replace(draft, self.path)

    pack = unpack = staticmethod(bytes)


class Compressed(WholeJson):
    pack, unpack = staticmethod(gzip.compress), staticmethod(gzip.decompress)


class Folder(Base):
    def load(self):
        return [path.read_bytes() for path in sorted(self.path.glob("*.memory"))]

    def save(self, lines, line):
        self.path.mkdir(exist_ok=True)
        (draft := self.path / "draft").write_bytes(line)
        draft.replace(self.path / f"{len(lines):06}-{uuid.uuid4()}.memory")


class AsciiLines(Base):
    def split(self):
        *lines, tail = (self.path.read_bytes() if self.path.exists() else b"").split(b"\n")
        return lines, tail

    def load(self):
        lines, tail = self.split()
        if tail:
            raise RemoteMemoryCorruptionError("the last line is torn")
        return lines

    def save(self, lines, line):
        with self.path.open("ab") as file:
            file.write(line + b"\n")

    def repair(self):
        with self.turn():
            lines, tail = self.split()
            self.parse(lines)
            if tail:
                self.keep(tail)
                os.truncate(self.path, self.path.stat().st_size - len(tail))

    def keep(self, tail):
        self.path.with_suffix(".torn").write_bytes(tail)


RIGHT = [Sqlite, SqliteWal, WholeJson, Compressed, Folder, AsciiLines]


class TakesNoLock(WholeJson):
    def turn(self):
        return nullcontext()


class SqliteLooksOutsideItsTransaction(Sqlite):
    def turn(self):
        self.database.execute("CREATE TABLE IF NOT EXISTS memories (line BLOB)")
        return nullcontext()


class SqliteChecksNothing(Sqlite):
    def digest(self, text):
        return "unchecked"


class ChecksOnlyTheContent(AsciiLines):
    def digest(self, text):
        return super().digest(text.partition(', ["chat')[0])


class RewritesInPlace(WholeJson):
    def put(self, data):
        self.path.write_bytes(data)


class StartsAfreshWhenDamaged(Compressed):
    def load(self):
        with suppress(RemoteMemoryCorruptionError):
            return super().load()
        return []


class AppendsBehindATornLine(AsciiLines):
    def append(self, *memory):
        self.load = lambda: self.split()[0]
        try:
            super().append(*memory)
        finally:
            del self.load


class DiscardsTornBytes(AsciiLines):
    def keep(self, tail):
        pass


class LockOutlivesItsHolder(AsciiLines):
    @contextmanager
    def turn(self):
        (lock := self.path.with_suffix(".held")).mkdir()
        try:
            yield
        finally:
            lock.rmdir()


class WritesOnlyWhenClosed(AsciiLines):
    waiting = ()

    def save(self, lines, line):
        self.waiting += (line,)

    def close(self):
        for line in self.waiting:
            super().save([], line)


class RepairDropsDamagedLines(AsciiLines):
    def repair(self):
        lines, _ = self.split()
        sound = [line for line in lines if line[:64].decode() == self.digest(line[65:].decode())]
        self.path.write_bytes(b"".join(line + b"\n" for line in sound))


class RepairEmptiesAStrangersStore(AsciiLines):
    def repair(self):
        try:
            super().repair()
        except RemoteMemoryScopeError:
            self.path.unlink()


class ForgetsWhenItLearned(AsciiLines):
    def read_all(self):
        return [
            SimpleNamespace(memory_id=it.memory_id, content=it.content, source=MemorySource(it.source.source_id))
            for it in super().read_all()
        ]


DEFECTIVE = {
    ForgetsWhenItLearned: "restart_recall",
    TakesNoLock: "concurrent_duplicate_write",
    SqliteLooksOutsideItsTransaction: "concurrent_duplicate_write",
    SqliteChecksNothing: "bit_flip",
    ChecksOnlyTheContent: "bit_flip",
    RepairDropsDamagedLines: "bit_flip",
    StartsAfreshWhenDamaged: "corrupt_store",
    AppendsBehindATornLine: "corrupt_store",
    RewritesInPlace: "killed_writer",
    DiscardsTornBytes: "killed_writer",
    LockOutlivesItsHolder: "killed_writer",
    WritesOnlyWhenClosed: "killed_writer",
    RepairEmptiesAStrangersStore: "scope_isolation",
}
