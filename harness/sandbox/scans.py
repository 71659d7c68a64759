"""What is under some paths, as a digest for each, so that before can be compared with after."""

import hashlib
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Limits:
    """How much one scan may look at."""

    entries: int = 20_000
    bytes: int = 64 * 2**20


@dataclass
class Scan:
    digests: dict[str, str] = field(default_factory=dict)  # A path that does not exist has none.
    gaps: list[str] = field(default_factory=list)  # why this may not be everything


def scan(paths: Iterable[Path], limits: Limits | None = None, *, skip: Path | None = None) -> Scan:
    """Links are followed: a write through a link to one's settings changes one's settings."""
    limits, found = limits or Limits(), Scan()
    waiting, entered, read = sorted(paths, reverse=True), {skip}, 0
    while waiting:
        path = waiting.pop()
        if path == skip or str(path) in found.digests:
            continue
        try:
            link = os.readlink(path) if path.is_symlink() else ""
            status = path.stat() if path.exists() else path.lstat()
            regular = stat.S_ISREG(status.st_mode)  # Never open anything else: reading a pipe can block for ever.
            read += status.st_size if regular else 0
            if len(found.digests) >= limits.entries or read > limits.bytes:
                found.gaps.append(f"stopped at {path}: the limit is {limits.entries} entries or {limits.bytes} bytes")
                break
            # With the time in it, a digest also shows a write that was undone.
            facts = (link, status.st_mode, (status.st_mtime_ns, _contents(path)) if regular else None)
            found.digests[str(path)] = hashlib.sha256(repr(facts).encode()).hexdigest()
            if stat.S_ISDIR(status.st_mode) and path.resolve() not in entered:
                entered.add(path.resolve())
                waiting += sorted(path.iterdir(), reverse=True)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            found.gaps.append(f"could not read {path}: {error.strerror}")
    return found


def differing(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return sorted({path for path, _ in before.items() ^ after.items()})


def changes(before: Scan, after: Scan) -> list[str]:
    """What certainly changed. A path that is missing from a scan with gaps may just have been missed."""
    partial = [found.digests for found in (before, after) if found.gaps]
    return [path for path in differing(before.digests, after.digests) if all(path in seen for seen in partial)]


def _contents(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
