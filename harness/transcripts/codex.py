"""Codex: a list of items, which a compaction replaces whole. A fork or a revert points at the file it continues."""

import math
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness.transcripts.records import Load, Record, Said, blocks_of, call_block, text_at
from harness.transcripts.retelling import Retelling

OWN_MESSAGES = ("<environment_context>", "<turn_aborted>", "# AGENTS.md")
CALLS = ("function_call", "custom_tool_call")
OUTPUTS = ("function_call_output", "custom_tool_call_output")


def retell(told: Retelling, path: Path, records: list[Record], load: Load) -> None:
    header = _header(records)
    meta = header.part("payload")
    thread = text_at(meta, "id")
    # A revert keeps the thread's id, so only the end of its file's name tells the two rollouts apart.
    rollout = thread + path.stem.partition(thread)[2] if thread and f"{thread}_" in path.stem else thread
    told.name(
        header, rollout, text_at(meta, "cwd"), text_at(meta, "forked_from_id") or text_at(meta, "parent_thread_id")
    )
    told.warnings += _gaps(records)
    last: list[Said] = []  # the latest user, assistant or tool message, if any
    for record in _with_bases(told, path, records, load):
        told.reach(record)
        match record.text("type"), record.part("payload"):
            case "response_item", item if last and last[0].role == "assistant" and item.get("type") in CALLS:
                told.join_call(last[0], _call(item))
            case "response_item", item if said := _said(item):
                told.add(said)
                last = _latest([*last, said])
            case "compacted", {"replacement_history": list(items)}:
                told.keep(record)
                told.show(history := _history(items))
                last = _latest(history)
            case "compacted", _:
                told.keep(record)
                told.warnings.append(f"The compaction at line {record.line} names no new history, and is not applied.")
            case "event_msg", {"type": "thread_rolled_back", "num_turns": int(turns)} if turns > 0:
                told.keep(record)
                history = told.conversation()
                if prompts := [place for place, said in enumerate(history) if _is_prompt(said)]:
                    told.show(history := history[: prompts[-turns:][0]])
                    last = _latest(history)
            case _:
                told.keep(record)
    for index in (folder / "session_index.jsonl" for folder in (path.parent, _home(path))):
        names = [it.text("thread_name") for it in (load(index) if index.is_file() else ()) if it.text("id") == thread]
        if names and names[-1]:
            told.log("session/title", {"title": names[-1]})
            break


def _with_bases(told: Retelling, path: Path, records: list[Record], load: Load) -> Iterator[Record]:
    """The records of each file that this one builds on, oldest first, and then its own."""
    files, seen, end = [records], {path.name}, math.inf
    rollouts: list[Path] = []
    while isinstance(base := _header(records).part("payload").get("history_base"), dict):
        name, wanted = f"{text_at(base, 'thread_id')}.jsonl", base.get("end_ordinal_exclusive")
        if not isinstance(wanted, int) or name == ".jsonl":
            told.warnings.append("History is cut off: a history_base does not say which records it means.")
            break
        end, rollouts = min(end, wanted), rollouts or _rollouts(path)
        found = next((it for it in rollouts if it.name.endswith(name)), None)
        if found is None or found.name in seen:
            cause = "leads round in a cycle" if found else "is missing"
            told.warnings.append(f"History is cut off: the base file *{name} {cause}. Records lost: {end:,}.")
            break
        seen.add(found.name)
        records = load(found)
        files.append([record for record in records if _ordinal(record) < end])
        if (held := max(map(_ordinal, records), default=-1) + 1) < end:
            told.warnings.append(f"The base file {found.name} ends early. Records lost: {end - held:,}.")
    for records in reversed(files):
        yield from records


def _gaps(records: list[Record]) -> Iterator[str]:
    """Lines that were taken out. A damaged line is still a line, and is reported as such."""
    if not _header(records).fields:
        yield "Its session_meta record is missing, so its beginning may be lost, or a base file that it builds on."
    numbered = (record for record in records if isinstance(record.fields.get("ordinal"), int))
    skipped = {b.line: (_ordinal(b) - _ordinal(a)) - (b.line - a.line) for a, b in pairwise(numbered)}
    if gaps := {line: count for line, count in skipped.items() if count > 0}:
        yield f"Its ordinals skip, first at line {min(gaps)}. Records lost: {sum(gaps.values()):,}."


def _home(path: Path) -> Path:
    """The folder that holds sessions/YYYY/MM/DD and archived_sessions, if the file lies in one of those."""
    folder = path.absolute().parent
    if len(folder.parts) > 4 and all(part.isdigit() for part in folder.parts[-3:]):
        return folder.parents[3]
    return folder.parent if folder.name == "archived_sessions" else folder


def _rollouts(path: Path) -> list[Path]:
    home = _home(path)
    days = home.glob("*/[0-9]*/[0-9]*/[0-9]*/*.jsonl")
    return [*sorted(path.parent.glob("*.jsonl")), *sorted(days), *sorted(home.glob("archived_sessions/*.jsonl"))]


def _header(records: list[Record]) -> Record:
    return records[0] if records and records[0].text("type") == "session_meta" else Record(1, {})


def _ordinal(record: Record) -> int:
    ordinal = record.fields.get("ordinal")
    return ordinal if isinstance(ordinal, int) else record.line - 1


def _history(items: list[Any]) -> list[Said]:
    history: list[Said] = []
    for item in (item for item in items if isinstance(item, dict)):
        if item.get("type") in CALLS and (last := _latest(history)) and last[0].role == "assistant":
            last[0].content.append(_call(item))
        elif said := _said(item):
            said.kind = "kept" if _is_prompt(said) else said.kind  # It was typed earlier, so it starts no turn.
            history.append(said)
    return history


def _latest(history: list[Said]) -> list[Said]:
    return next(([said] for said in reversed(history) if said.role not in ("system", "developer")), [])


def _is_prompt(said: Said) -> bool:
    return said.role == "user" and said.kind != "codex"


def _call(item: dict[str, Any]) -> dict[str, Any]:
    return call_block(item.get("call_id"), item.get("name"), item.get("arguments", item.get("input", "")))


def _said(item: dict[str, Any]) -> Said | None:
    kind, role = item.get("type"), item.get("role")
    if kind in CALLS:
        return Said("assistant", [_call(item)])
    if kind in OUTPUTS:
        return Said("tool", blocks_of(item.get("output")), call_id=text_at(item, "call_id"))
    if kind == "message" and role in ("user", "assistant", "system", "developer"):
        content = blocks_of(item.get("content")) or blocks_of("")
        is_own = role != "user" or content[0].get("text", "").startswith(OWN_MESSAGES)
        return Said(str(role), content, "codex" if is_own else "user")
    return None
