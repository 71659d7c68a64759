"""Finding where the good lines end, and deciding whether a crash explains the rest."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from harness.persistence.errors import CorruptLogError, TooLargeError
from harness.persistence.format import limits
from harness.persistence.format.contents import LINE, Contents
from harness.persistence.format.lines import check_length, decode_line
from harness.persistence.format.packing import RUN_OF_ROW, Row, parse_row
from harness.session.events import Json

Record = Json | Row
TURN_END = re.compile(rb'"turn\\?/end"')


@dataclass
class Scan:
    records: list[tuple[int, Record]]  # each with the offset of its line
    end: int  # the offset at which the good lines stop
    fault: str | None = None  # what is wrong with the line there, if there is one


def scan(contents: Contents, start: int, progress: Callable[[float], None]) -> Scan:
    """Read records from `start` for as long as each one continues the last."""
    text, next_seq = contents.text, 0
    records: list[tuple[int, Record]] = []
    for line in LINE.finditer(text, start):
        offset = line.start()
        try:
            check_length(line.end() - offset)
            record, count = parse_record(line[0], next_seq)
        except TooLargeError as error:
            raise TooLargeError(f"line {contents.line_number(offset)}: {error.args[0]}") from None
        except ValueError as error:
            fault = f"line {contents.line_number(offset)}: {error}"
            if is_committed(contents, line):
                raise CorruptLogError(f"{fault}. This is committed history, not a torn tail") from None
            return Scan(records, offset, fault)
        records.append((offset, record))
        next_seq += count
        if len(records) % 4096 == 0:
            progress(offset / len(text))
    return Scan(records, len(text))


def parse_record(line: bytes, next_seq: int) -> tuple[Record, int]:
    """Parse a line that must start at `next_seq`, and count its events. A bad line raises ValueError."""
    try:
        record = decode_line(line)
    except UnicodeDecodeError:
        raise ValueError("it is not valid UTF-8") from None
    except ValueError:
        raise ValueError("it is not one whole JSON value") from None
    if not isinstance(record, dict):
        raise ValueError("it is JSON, but not an event")
    seq, count = record.get("seq"), 1
    if isinstance(record.get("type"), str) and record["type"] in RUN_OF_ROW:
        record, count = parse_row(record)
        seq = record.seq0
    if type(seq) is not int or seq != next_seq:
        raise ValueError(f"expected seq {next_seq}, found {'none' if seq is None else repr(seq)[:40]}")
    if next_seq + count > limits.MAX_EVENTS:
        raise TooLargeError(f"the log holds more than {limits.MAX_EVENTS:,} events")
    return record, count


def is_committed(contents: Contents, bad: re.Match[bytes]) -> bool:
    """Was this bad line once safely written? If so, dropping it would rewrite history."""
    return (
        bad.start() < contents.sealed  # Its frame was written whole.
        or _turn_ends_after(contents.text, bad.start())  # The writer lived on to finish a turn.
        or _only_misencoded(bad[0])  # The whole record is there, and no crash changes its bytes.
    )


def _turn_ends_after(text: bytes, start: int) -> bool:
    while mention := TURN_END.search(text, start):
        line = LINE.search(text, max(start, text.rfind(b"\n", start, mention.start())))
        assert line is not None  # The mention itself is on a line.
        match _lenient(line[0]):
            case {"type": "turn/end"}:
                return True
        start = line.end()
    return False


def _only_misencoded(line: bytes) -> bool:
    return line.decode("utf-8", "replace").encode() != line and isinstance(_lenient(line), dict)


def _lenient(line: bytes) -> Any:
    check_length(len(line))
    try:
        return decode_line(line.decode("utf-8", "replace").encode())
    except ValueError:
        return None
