"""Where logs live: <root>/<project>/<session id>/session.jsonl[.zstd], as in dsh."""

import re
from pathlib import Path

from harness.session import Header

PLAIN_NAME, ZSTD_NAME = "session.jsonl", "session.jsonl.zstd"
LOG_NAMES = {PLAIN_NAME: False, ZSTD_NAME: True}  # is a file of that name compressed?
ANY_FORMAT = re.compile(r"session(?:\.v([0-9]+))?\.jsonl(?:\.zstd)?")


def log_path(root: Path, header: Header, *, compress: bool) -> Path:
    return root / project_folder(header.cwd) / session_folder(header.id) / (ZSTD_NAME if compress else PLAIN_NAME)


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
    versions = {path: int(name[1] or 0) for path in folder.glob("*") if (name := ANY_FORMAT.fullmatch(path.name))}
    return sorted(path for path, version in versions.items() if version == max(versions.values()))
