"""The command that writes a log as a page."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
