"""What does not belong in a log: records that outlive a session, and text too big to send (lesson 3)."""

from harness.storage.backend import StorageBackend
from harness.storage.domain import Change, Domain, DomainSpec
from harness.storage.errors import InvalidRecordError, MalformedMediumError, StorageError, VersionMismatchError
from harness.storage.hub import StorageHub
from harness.storage.json_file import JsonStorage
from harness.storage.spill import SpillRef, SpillStore, install_spill
from harness.storage.sqlite import SqliteStorage

__all__ = [
    "Change",
    "Domain",
    "DomainSpec",
    "InvalidRecordError",
    "JsonStorage",
    "MalformedMediumError",
    "SpillRef",
    "SpillStore",
    "SqliteStorage",
    "StorageBackend",
    "StorageError",
    "StorageHub",
    "VersionMismatchError",
    "install_spill",
]
