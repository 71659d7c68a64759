"""Keeping a session when its process is gone (lesson 1)."""

from harness.persistence.backend import Backend, Snapshot
from harness.persistence.checkpoints import install_checkpoints
from harness.persistence.coordinator import Coordinator
from harness.persistence.errors import (
    CorruptLogError,
    LiveWriterError,
    LogError,
    NewerFormatError,
    NotALogError,
    OlderFormatError,
    OtherAgentError,
    PersistenceError,
    SessionExistsError,
    SessionNotFoundError,
    StaleWriterError,
    TooLargeError,
    UnknownEventError,
)
from harness.persistence.jsonl import JsonlBackend
from harness.persistence.reader import Log, read_log
from harness.persistence.repair import Repair, repair_log
from harness.persistence.sqlite import SqliteBackend

__all__ = [
    "Backend",
    "Coordinator",
    "CorruptLogError",
    "JsonlBackend",
    "LiveWriterError",
    "Log",
    "LogError",
    "NewerFormatError",
    "NotALogError",
    "OlderFormatError",
    "OtherAgentError",
    "PersistenceError",
    "Repair",
    "SessionExistsError",
    "SessionNotFoundError",
    "Snapshot",
    "SqliteBackend",
    "StaleWriterError",
    "TooLargeError",
    "UnknownEventError",
    "install_checkpoints",
    "read_log",
    "repair_log",
]
