"""One error for each thing that a caller would do next. None is a kind of another."""


class RemoteMemoryError(Exception):
    """The base of every memory error."""


class RemoteMemoryValidationError(RemoteMemoryError, ValueError):
    """An argument is of the wrong kind, or something is over a limit."""


class RemoteMemoryDuplicateError(RemoteMemoryError):
    """This very memory is already stored. A caller that was retrying has succeeded."""


class RemoteMemoryConflictError(RemoteMemoryError):
    """The id is taken by other content or another source. The new memory was not stored."""


class RemoteMemoryScopeError(RemoteMemoryError):
    """The file is another user's."""


class RemoteMemoryVersionError(RemoteMemoryError):
    """A newer program wrote the file. It needs an upgrade, not a repair."""


class RemoteMemoryCorruptionError(RemoteMemoryError):
    """The file is damaged."""

    line = 0  # where, counting from 1
    torn = b""  # if the damage is only a torn tail, the bytes that `repair` would remove


class RemoteMemoryTimeoutError(RemoteMemoryError, TimeoutError):
    """Another writer kept the lock for too long."""


class RemoteMemoryFileError(RemoteMemoryError, OSError):
    """The operating system refused: a full disk, say. Callers can catch it as OSError, and read `errno`."""
