"""Each way to store sessions in a folder."""

from harness.persistence import JsonlBackend, SqliteBackend

OPENERS = {
    "zstd": JsonlBackend,
    "plain": lambda folder: JsonlBackend(folder, compression="none"),
    "sqlite": lambda folder: SqliteBackend(folder / "sessions.db"),
}
