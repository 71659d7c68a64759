"""Writes that survive a power cut. This is the only module that calls fsync.

A write that has returned is in the operating system's memory, not on the disk. Two things
must be synced before it is safe: the file's bytes, and the folder entry that names the file.
"""

import hashlib
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def append(path: Path, data: bytes) -> None:
    """Add bytes to an existing file: all of them, durably, or none. Hold the file's lock."""
    with _opened(path, os.O_APPEND) as descriptor:
        size = os.fstat(descriptor).st_size
        try:
            _write(descriptor, data)
        except BaseException:
            os.ftruncate(descriptor, size)  # Half a record left here would spoil the next append.
            _sync(descriptor)
            raise


def publish(path: Path, data: bytes) -> None:
    """Make a new file appear whole or not at all. Raise FileExistsError if the name is taken."""
    with _draft(path, data) as draft:
        os.link(draft, path)  # Unlike rename, link fails instead of overwriting.
        try:
            sync_directory(path.parent)
        except BaseException:
            path.unlink()  # The caller will hear "not written", so that has to be true.
            raise


def replace(path: Path, data: bytes) -> None:
    """Swap in new contents: a reader, or a crash, finds the old file or the new one."""
    with _draft(path, data) as draft:
        with suppress(FileNotFoundError):
            draft.chmod(path.stat().st_mode)
        os.replace(draft, path)
        sync_directory(path.parent)


def keep(path: Path, removed: bytes) -> Path:
    """Save bytes that are about to be cut from a file, in a new file beside it, and return that."""
    kept = path.with_name(f"{path.name}.removed-{hashlib.sha256(removed).hexdigest()[:12]}")
    with suppress(FileExistsError):  # Named by its content, so an earlier attempt kept the same bytes.
        publish(kept, removed)
    return kept


def make_directory(path: Path) -> None:
    """Create a folder and its missing parents, durably."""
    if not path.is_dir():
        make_directory(path.parent)
        path.mkdir(mode=PRIVATE_FOLDER, exist_ok=True)
        sync_directory(path.parent)


def sync_directory(path: Path) -> None:
    """Make the names in a folder durable. Windows has no call for this."""
    if sys.platform != "win32":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def lock(path: Path, timeout: float = 10.0) -> Iterator[None]:
    """Keep other threads and processes out of `path`, by locking a file beside it.

    The operating system holds the lock, so it dies with its holder.
    """
    guard = filelock.FileLock(f"{path}.lock")
    try:
        guard.acquire(timeout=timeout, poll_interval=0.005)
    except filelock.Timeout:
        raise TimeoutError(f"{path} is still locked by another writer after {timeout:g} s") from None
    try:
        yield
    finally:
        guard.release()


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Path]:
    """Finish a file beside `path`, under a name that no reader looks for."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(6)}.tmp")
    try:
        with _opened(draft, os.O_CREAT | os.O_EXCL) as descriptor:
            _write(descriptor, data)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_WRONLY | getattr(os, "O_BINARY", 0), PRIVATE_FILE)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _write(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:  # One call may take only part of what it is given.
        rest = rest[os.write(descriptor, rest) :]
    _sync(descriptor)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync stops at the drive's own cache.
        import fcntl

        with suppress(OSError):  # Network file systems do not offer it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
