"""Files that other agents wrote. Those agents pass over a bad line in silence; we do so aloud."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from harness import transcripts
from harness.persistence.errors import LogError, OtherAgentError, TooLargeError
from harness.persistence.format import limits
from harness.persistence.format.contents import numbered_lines, read_contents
from harness.persistence.format.lines import check_length, decode_line
from harness.transcripts import Record, Retelling

TELLING_LINES = 200  # If none of a file's first lines shows who wrote it, it is no transcript.
NAMED_LINES = 5


def writer_of(text: bytes) -> str:
    """The agent that wrote this text. What nobody else claims is for dsh's reader to accept or refuse."""
    first_lines = islice(numbered_lines(text), TELLING_LINES)
    return transcripts.agent_of(_value(line) for _, _, line in first_lines) or "dsh"


def refuse_other_agents(values: Iterable[Any]) -> None:
    refuse_unless_dsh(transcripts.agent_of(values) or "dsh")


def refuse_unless_dsh(agent: str) -> None:
    if agent != "dsh":
        raise OtherAgentError(f"this is a transcript that {transcripts.AGENT_NAMES[agent]} wrote")


def read_transcript(agent: str, path: Path, text: bytes, progress: Callable[[float], None]) -> Retelling:
    warnings: list[str] = []

    def load(other: Path) -> list[Record]:
        try:
            records, damaged = _records(read_contents(other).text, lambda fraction: None)
        except LogError as error:
            warnings.append(f"{other.name} is needed too, but {error.args[0]}.")
            return []
        warnings.extend(f"In {other.name}: {sentence}" for sentence in _damage(records, damaged))
        return records

    records, damaged = _records(text, progress)
    told = transcripts.retell(agent, path, records, load)
    told.warnings[:0] = _damage(records, damaged) + warnings
    return told


def _records(text: bytes, progress: Callable[[float], None]) -> tuple[list[Record], list[int]]:
    """The records, and the numbers of the lines that are none."""
    records, damaged = [], []
    for number, offset, line in numbered_lines(text):
        if isinstance(value := _value(line), dict):
            records.append(Record(number, value))
        else:
            damaged.append(number)
        if number % 4096 == 0:
            progress(offset / len(text))
        if number > limits.MAX_EVENTS:
            raise TooLargeError(f"the transcript holds more than {limits.MAX_EVENTS:,} lines")
    return records, damaged


def _value(line: bytes) -> Any:
    check_length(len(line))
    with suppress(ValueError):
        return decode_line(line)
    return None


def _damage(records: list[Record], damaged: list[int]) -> list[str]:
    if not damaged:
        return []
    if records and damaged[0] > records[-1].line:
        return [f"Torn tail: line {damaged[0]} is not a whole record, and nothing is read from there on."]
    lines = ", ".join(f"line {number}" for number in damaged[:NAMED_LINES]) + ", …" * (len(damaged) > NAMED_LINES)
    return [f"Damaged lines are skipped, and whatever they held is lost: {len(damaged):,} in all ({lines})."]
