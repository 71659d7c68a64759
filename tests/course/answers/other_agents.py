import json
from collections import Counter

from tests.course.answers import right, wrong

SPEAKING = {"message", "compaction", "branch_summary"}


def ancestors(entries, entry):
    parent = next((it for it in entries if it["id"] == entry["parentId"]), None)
    return [*(ancestors(entries, parent) if parent else []), entry]


@right("active_branch")
def folds_down_the_path(entries):
    seen, context = [], []
    for entry in ancestors(entries, entries[-1]) if entries else []:
        if entry["type"] == "compaction":
            ids = [it["id"] for it in seen]
            kept = seen[ids.index(entry["firstKeptEntryId"]) :] if entry["firstKeptEntryId"] in ids else []
            context = [entry] + [it for it in kept if it["type"] != "compaction"]
        else:
            context.append(entry)
        seen.append(entry)
    return [it["id"] for it in context if it["type"] in SPEAKING]


@right("active_branch")
def scans_the_file_backwards(entries):
    wanted = entries[-1]["id"] if entries else None
    summary, after, kept = None, [], []
    for entry in reversed(entries):
        if entry["id"] != wanted:
            continue
        wanted = entry["parentId"]
        if entry["type"] in ("message", "branch_summary"):
            (kept if summary else after).insert(0, entry["id"])
        if summary and entry["id"] == summary["firstKeptEntryId"]:
            return [summary["id"], *kept, *after]
        if entry["type"] == "compaction" and not summary:
            summary = entry
    return [summary["id"], *after] if summary else after


@wrong("active_branch", "ignores_compaction")
def only_walks(entries):
    return [it["id"] for it in ancestors(entries, entries[-1]) if it["type"] in SPEAKING] if entries else []


@wrong("active_branch", "needs_an_entry")
def takes_the_last_of_none(entries):
    return folds_down_the_path(ancestors(entries, entries[-1]))


@wrong("active_branch", "wrong-answer")
def takes_the_longest_branch(entries):
    return folds_down_the_path(max((ancestors(entries, it) for it in reversed(entries)), key=len, default=[]))


@wrong("active_branch", "wrong-answer")
def compacts_what_is_already_compacted(entries):
    context = []
    for entry in ancestors(entries, entries[-1]) if entries else []:
        if entry["type"] == "compaction":
            ids = [it["id"] for it in context]
            kept = context[ids.index(entry["firstKeptEntryId"]) :] if entry["firstKeptEntryId"] in ids else []
            context = [entry] + [it for it in kept if it["type"] != "compaction"]
        else:
            context.append(entry)
    return [it["id"] for it in context if it["type"] in SPEAKING]


@wrong("active_branch", "searches_the_whole_path")
def finds_the_first_kept_anywhere(entries):
    path = ancestors(entries, entries[-1]) if entries else []
    places = {it["id"]: at for at, it in enumerate(path)}
    if summary := next((it for it in reversed(path) if it["type"] == "compaction"), None):
        start = places.get(summary["firstKeptEntryId"], places[summary["id"]])
        path = [summary] + [it for it in path[start:] if it["type"] != "compaction"]
    return [it["id"] for it in path if it["type"] in SPEAKING]


@wrong("active_branch", "wrong-answer")
def keeps_custom_messages(entries):
    return folds_down_the_path([it | {"type": it["type"].removeprefix("custom_")} for it in entries])


@wrong("active_branch", "changed-input")
def reverses_the_entries(entries):
    ids = folds_down_the_path(entries)
    entries.reverse()
    return ids


@right("codex_history")
def starts_at_the_last_compaction(records):
    tail = []
    for record in reversed(records):
        if record["type"] == "compacted":
            return record["payload"]["replacement_history"] + tail
        if record["type"] == "response_item":
            tail.insert(0, record["payload"])
    return tail


@right("codex_history")
def matches_each_record(records):
    items = []
    for record in records:
        match record:
            case {"type": "response_item", "payload": item}:
                items = [*items, item]
            case {"type": "compacted", "payload": {"replacement_history": items}}:
                pass
    return items


@wrong("codex_history", "ignores_compaction")
def takes_every_item(records):
    return [record["payload"] for record in records if record["type"] == "response_item"]


@wrong("codex_history", "appends_to_the_record")
def forgets_to_copy(records):
    items = []
    for record in records:
        if record["type"] == "compacted":
            items = record["payload"]["replacement_history"]
        elif record["type"] == "response_item":
            items += [record["payload"]]
    return items


@wrong("codex_history", "wrong-answer")
def drops_repeats(records):
    items = matches_each_record(records)
    return [item for at, item in enumerate(items) if item not in items[:at]]


@wrong("codex_history", "wrong-answer")
def drops_developer_messages(records):
    return [item for item in matches_each_record(records) if item.get("role") != "developer"]


def strings(value):
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)
    elif isinstance(value, str):
        yield value


def ids(message, kind, key):
    return [block[key] for block in message["content"] if block["type"] == kind]


def cannot_be_encoded(message):
    return any(text.encode("utf-8", "replace").decode() != text for text in strings(message["content"]))


@right("audit_request")
def counts_the_waiting_calls(messages, has_half=cannot_be_encoded, ends_wait=lambda message: True):
    faults, waiting, seen = [], [], Counter()
    for at, message in enumerate(messages):
        results, calls = ids(message, "tool-result", "toolCallId"), ids(message, "tool-call", "id")
        if match := next((it for it in waiting if [it[1]] == results), None):
            waiting.remove(match)
        elif results:
            faults.append((at, "stray result"))
        elif ends_wait(message):
            faults += [(caller, "unanswered call") for caller, _ in waiting]
            waiting = [(at, call) for call in calls]
        seen.update(calls)
        faults += [(at, "repeated id") for call in calls if seen[call] > 1]
        faults += [(at, "empty reply")] * (message["role"] == "assistant" and message["content"] == [])
        faults += [(at, "half a character")] * has_half(message)
    return {*faults, *((caller, "unanswered call") for caller, _ in waiting)}


@right("audit_request")
def audits_each_exchange(messages):
    starts = [at for at, message in enumerate(messages) if not ids(message, "tool-result", "toolCallId")]
    faults, earlier = set(), []
    for start, end in zip([-1, *starts], [*starts, len(messages)], strict=True):
        calls = ids(messages[start], "tool-call", "id") if start >= 0 else []
        results = [messages[at]["content"][0]["toolCallId"] for at in range(start + 1, end)]
        for at, call in enumerate(results):
            if call not in calls or call in results[:at]:
                faults.add((start + 1 + at, "stray result"))
        if set(calls) - set(results):
            faults.add((start, "unanswered call"))
        earlier += calls
        if any(earlier.count(call) > 1 for call in calls):
            faults.add((start, "repeated id"))
    faults |= {
        (at, "empty reply") for at, it in enumerate(messages) if (it["role"], it["content"]) == ("assistant", [])
    }
    return faults | {(at, "half a character") for at, it in enumerate(messages) if cannot_be_encoded(it)}


@wrong("audit_request", "misses_half_characters")
def escapes_before_encoding(messages):
    return counts_the_waiting_calls(messages, has_half=lambda message: not json.dumps(message).isascii())


@wrong("audit_request", "wrong-answer")
def searches_for_the_escape(messages):
    return counts_the_waiting_calls(messages, has_half=lambda message: "\\ud" in json.dumps(message))


@wrong("audit_request", "wrong-answer")
def waits_through_a_prompt(messages):
    return counts_the_waiting_calls(messages, ends_wait=lambda message: message["role"] == "assistant")


@wrong("audit_request", "wrong-answer")
def reports_one_fault_a_message(messages):
    return set(dict(sorted(audits_each_exchange(messages))).items())


@wrong("audit_request", "wrong-answer")
def looks_two_levels_down(messages):
    def has_half(message):
        blocks = [inner for block in message["content"] for inner in block.get("content", [block])]
        return cannot_be_encoded({"content": [it.get("text") or it.get("arguments") for it in blocks]})

    return counts_the_waiting_calls(messages, has_half=has_half)


@wrong("audit_request", "wrong-type")
def returns_a_list(messages):
    return sorted(audits_each_exchange(messages))


def uuids_up_from(records, uuid, link=lambda record: record["parentUuid"]):
    record = next((it for it in records if uuid and it.get("uuid") == uuid), None)
    return [uuid, *uuids_up_from(records, link(record), link)] if record else []


def holds_a_result(record):
    content = record["message"]["content"] if record["type"] == "user" else ""
    return any(isinstance(block, dict) and block["type"] == "tool_result" for block in content)


@right("parallel_results")
def asks_of_each_result(records, leaf, walk=uuids_up_from, is_result=holds_a_result):
    path, replies = walk(records, leaf), [it for it in records if it["type"] == "assistant"]
    return [
        record["uuid"]
        for record in filter(is_result, records)
        if record["uuid"] not in path
        and any(
            parent["message"]["id"] == piece["message"]["id"] and piece["uuid"] in path
            for parent in replies
            if parent["uuid"] == record["parentUuid"]
            for piece in replies
        )
    ]


@right("parallel_results")
def groups_by_reply(records, leaf):
    path, replies = set(uuids_up_from(records, leaf)), {}
    for record in records:
        if record["type"] == "assistant":
            replies.setdefault(record["message"]["id"], set()).add(record["uuid"])
    parents = set().union(*(pieces for pieces in replies.values() if pieces & path))
    return [
        it["uuid"] for it in records if holds_a_result(it) and it["parentUuid"] in parents and it["uuid"] not in path
    ]


@wrong("parallel_results", "rescues_abandoned_results")
def takes_all_off_the_path(records, leaf):
    return [it["uuid"] for it in records if holds_a_result(it) and it["uuid"] not in uuids_up_from(records, leaf)]


@wrong("parallel_results", "allows_no_other_block")
def wants_all_blocks_to_be_results(records, leaf):
    def is_result(record):
        return holds_a_result(record) and all(it["type"] == "tool_result" for it in record["message"]["content"])

    return asks_of_each_result(records, leaf, is_result=is_result)


@wrong("parallel_results", "wrong-answer")
def overlooks_the_type(records, leaf):
    return asks_of_each_result(
        records, leaf, is_result=lambda record: "message" in record and holds_a_result(record | {"type": "user"})
    )


@wrong("parallel_results", "follows_the_logical_parent")
def walks_through_a_compaction(records, leaf):
    def link(record):
        return record["parentUuid"] or record.get("logicalParentUuid")

    return asks_of_each_result(records, leaf, walk=lambda *case: uuids_up_from(*case, link))


@wrong("parallel_results", "wrong-answer")
def searches_the_text(records, leaf):
    return asks_of_each_result(records, leaf, is_result=lambda record: "tool_result" in json.dumps(record))


@wrong("parallel_results", "raised")
def expects_a_uuid_on_every_line(records, leaf):
    return groups_by_reply([record for record in records if record["uuid"]], leaf)
