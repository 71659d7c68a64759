"""Compaction: a summary takes the place of older messages in the model's view. The log keeps them all."""

import json

from harness.agent.model import Model, ModelError
from harness.session import Session, Surface, message_text, user_message
from harness.session.events import Json
from harness.session.surface import message_of

REQUEST = "Summarise this conversation for your own later use. Keep every fact, decision and open task."
PREFACE = "A summary of the conversation so far:\n\n"


def compact(session: Session, model: Model, summary: str | None, keep_turns: int) -> str | None:
    """Return the summary, or None if there is nothing older than the turns to keep. A failure logs nothing."""
    if type(keep_turns) is not int or keep_turns < 0:
        raise ValueError(f"keep_turns is a whole number from 0 up, not {keep_turns!r}")
    if summary is not None and not (isinstance(summary, str) and summary.strip()):
        raise ValueError(f"a summary is text that is not blank, not {summary!r}")
    events = session.events
    older = Surface(events).current
    if keep_turns:  # A cut before a prompt cannot part a call from its result.
        prompts = [place for place, seq in enumerate(older) if message_of(events[seq])["source"]["kind"] == "user"]
        older = older[: prompts[-keep_turns]] if len(prompts) >= keep_turns else []
    if not older:
        return None
    messages = [message for seq in older if (message := message_of(events[seq]))["content"]]
    summary = summary or _ask_for_summary(model, messages, str(session.next_seq))
    _record(session, model, summary, older, tokens=len(json.dumps([it["content"] for it in messages])) // 4)
    return summary


def _ask_for_summary(model: Model, messages: list[Json], request_id: str) -> str:
    chunks = list(model.stream([*messages, user_message(REQUEST)], request_id))
    blocks = [chunk["block"] for chunk in chunks if chunk["type"] == "block-end" and chunk["block"]["type"] == "text"]
    cut_short = any(chunk["type"] == "finish" and chunk["reason"]["kind"] != "stop" for chunk in chunks)
    if cut_short or not (summary := message_text({"content": blocks})).strip():
        raise ModelError("the model wrote no whole summary, so nothing was compacted")
    return summary


def _record(session: Session, model: Model, summary: str, shadowed: list[int], tokens: int) -> None:
    """The four events that dsh writes. Only the third changes what the model sees."""
    identity = {"compactionId": f"compaction-{session.next_seq}"}
    span = {"start": shadowed[0], "end": shadowed[-1]}
    account = {
        "summary": [{"type": "text", "text": summary}],
        "shadowedRange": span,
        "shadowedSeqs": shadowed,
        "shadowedTokenCount": tokens,
        "provider": model.config["provider"],
        "model": model.config["model"],
    }
    start = session.append("compaction/start", identity | {"turn": None})
    try:
        cited = [start.seq, session.append("compaction/summary", identity | account).seq, *shadowed]
        source = {"kind": "plugin", "plugin": "compact"} | identity
        message = user_message(PREFACE + summary, message_id=f"message-{session.next_seq}", source=source)
        session.append("user/message", message, surface_op={"op": "replace"} | span, source_event_seqs=cited)
    finally:
        session.append("compaction/end", identity | {"turn": None})
