"""Where logs live: <root>/<project>/<session id>/session.jsonl[.zstd], as in dsh."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from harness import disk
from harness.session import Header

PLAIN_NAME, ZSTD_NAME = "session.jsonl", "session.jsonl.zstd"
LOG_NAMES = {PLAIN_NAME: False, ZSTD_NAME: True}  # is a file of that name compressed?
ANY_FORMAT = re.compile(r"session(?:\.v([0-9]+))?\.jsonl(?:\.zstd)?")
LONGEST_NAME = 255
LONGEST_WINDOWS_FOLDER = 200  # of the 260 characters in a path, which leaves room for a file's name
NOT_ON_WINDOWS = re.compile(rf"{disk.WINDOWS_DEVICE.pattern}|.*\.", re.IGNORECASE)  # It drops a name's last dot.

OnError = Callable[[Path, OSError], None]


def log_path(root: Path, header: Header, *, compress: bool) -> Path:
    project = inside(root, project_folder(header.cwd))
    return inside(project, session_folder(header.id)) / (ZSTD_NAME if compress else PLAIN_NAME)


def inside(folder: Path, name: str) -> Path:
    """`folder / name`, spelled so that Windows takes it literally however long or odd it is, as dsh does."""
    if sys.platform == "win32" and not str(folder).startswith("\\\\?\\"):
        full = os.path.abspath(folder)
        if len(full) + len(name) > LONGEST_WINDOWS_FOLDER or NOT_ON_WINDOWS.fullmatch(name):
            folder = Path(rf"\\?\UNC{full[1:]}" if full.startswith("\\\\") else rf"\\?\{full}")
    return folder / name


def unusable_id(session_id: str) -> str | None:
    """Why no folder can be made for this id, if none can."""
    name = session_folder(session_id)
    if len(name) > LONGEST_NAME:
        return "is too long to be a folder's name"
    if sys.platform == "win32" and NOT_ON_WINDOWS.fullmatch(name):
        return "is not a name that Windows allows for a folder"
    return None


def session_folder(session_id: str) -> str:
    return session_id.replace(".", "~002E") if session_id in (".", "..") else escape(session_id)


def project_folder(cwd: str | None) -> str:
    if cwd is None:
        return "_no-cwd"
    name = escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{name[:251]}--"


def escape(text: str) -> str:
    """Make any text a safe file name: each unsafe UTF-16 unit becomes ~ and four hex digits."""

    def units(unsafe: re.Match[str]) -> str:
        return "~" + unsafe[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()

    return re.sub(r"[^A-Za-z0-9._-]+", units, text)


def newest_logs(folder: Path) -> list[Path]:
    """The log in a session's folder. dsh keeps an upgraded one beside the old, under a higher number."""
    try:
        versions = {name: int(found[1] or 0) for name in os.listdir(folder) if (found := ANY_FORMAT.fullmatch(name))}
    except OSError:
        if os.path.isdir(folder):
            raise
        return []  # a file, or a link that leads nowhere
    return sorted(folder / name for name, version in versions.items() if version == max(versions.values()))


def subfolders(folder: Path, on_error: OnError = lambda folder, error: None) -> list[Path]:
    """The folders in one, and links to folders. If it cannot be read, `on_error` hears of it."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_symlink() or entry.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        on_error(folder, error)
        return []
    return [inside(folder, name) for name in sorted(names)]


def walk(folder: Path, on_error: OnError) -> Iterator[Path]:
    """Each readable folder at or under this one. Links are followed, and no folder is entered twice."""
    seen, waiting = set(), [folder]
    while waiting:
        folder = waiting.pop()
        if (real := disk.real_path(folder)) not in seen:
            seen.add(real)
            try:
                os.listdir(folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                on_error(folder, error)
                continue
            yield folder
            waiting += reversed(subfolders(folder, on_error))


class FolderIndex:
    """The session folders of a root by name, since an id alone must find its session in any project.

    It holds while the root's modification time does, and so `add` touches the root for other writers to see.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, list[Path]] = {}  # by lower-case name: some file systems ignore case
        self._as_of: int | None = None

    def scan(self, on_error: OnError = lambda folder, error: None) -> list[Path]:
        as_of, by_name = self._modified(), dict[str, list[Path]]()
        folders = [found for project in subfolders(self._root, on_error) for found in subfolders(project, on_error)]
        for folder in folders:
            by_name.setdefault(folder.name.lower(), []).append(folder)
        self._folders, self._as_of = by_name, as_of
        return folders

    def all(self) -> Iterator[Path]:
        self._refresh()
        return (folder for folders in list(self._folders.values()) for folder in folders)

    def logs(self, name: str) -> list[Path]:
        """The logs that this folder name leads to. One that two links lead to counts once."""
        self._refresh()
        folders = [inside(folder.parent, name) for folder in self._folders.get(name.lower(), [])]
        return list({disk.real_path(path): path for folder in folders for path in newest_logs(folder)}.values())

    def expect(self, folder: Path) -> None:
        """Look in this folder too, whether or not it was there at the last scan."""
        self._folders.setdefault(folder.name.lower(), []).append(folder)

    def add(self, folder: Path) -> None:
        self._refresh()
        disk.make_directory(folder)
        self.expect(folder)
        with suppress(PermissionError):  # Only its owner may set a folder's time.
            os.utime(self._root, ns=(time.time_ns(),) * 2)
        self._as_of = self._modified()

    def _refresh(self) -> None:
        if self._modified() != self._as_of:
            self.scan()

    def _modified(self) -> int | None:
        return self._root.stat().st_mtime_ns if self._root.exists() else None
