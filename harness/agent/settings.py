"""The agent directory: which plugins to load, and the projects in which they may run."""

import json
import os
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

AGENT_DIR = "HARNESS_AGENT_DIR"  # If set, this variable wins over the home folder.
DEFAULT_AGENT_DIR = ".harness"
T = TypeVar("T")


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """settings.json"""

    version: Literal[1] = 1
    plugins: list[str] = []  # bundles; a relative path starts at the agent directory
    comment_checker: list[str] = []  # a command, which is given the name of a file


class Trust(msgspec.Struct, forbid_unknown_fields=True):
    """trust.json"""

    version: Literal[1] = 1
    projects: list[str] = []

    def covers(self, project: Path) -> bool:
        return any(Path(trusted).is_absolute() and Path(trusted).resolve() == project for trusted in self.projects)


def agent_directory() -> Path:
    return Path(os.environ.get(AGENT_DIR) or Path.home() / DEFAULT_AGENT_DIR)


def configure(folder: Path, settings: Settings, trust: Trust) -> None:
    (folder / "settings.json").write_bytes(msgspec.json.encode(settings))
    (folder / "trust.json").write_bytes(msgspec.json.encode(trust))


def read_configuration(folder: Path) -> tuple[Settings, Trust]:
    """A file that is absent loads nothing and trusts nothing."""
    return _read(folder / "settings.json", Settings), _read(folder / "trust.json", Trust)


def _read(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except FileNotFoundError:
        return kind()
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise ValueError(f"cannot use {path}: {error}") from None
