"""The ways in which storage says no. A full or unreadable disk is an ordinary OSError."""


class StorageError(ValueError):
    """The base of every refusal in this package. Whatever was stored is left as it was."""


class VersionMismatchError(StorageError):
    """The data was written under another version, higher or lower. Nothing is migrated."""


class MalformedMediumError(StorageError):
    """The file or database is damaged, or is somebody else's."""


class InvalidRecordError(StorageError):
    """A record does not fit its table's schema."""
