"""Records that each name a parent, as pi's and Claude Code's do."""

from collections.abc import Callable, Iterable, Iterator

from harness.transcripts.records import Record

SPARE_STEPS, STEPS_A_RECORD = 200_000, 20


class Tree:
    def __init__(self, records: Iterable[Record], id_key: str, parent_key: str) -> None:
        self.by_id = {record.text(id_key): record for record in records if record.text(id_key)}
        self._id_key, self._parent_key = id_key, parent_key
        self._gave_up = False
        self._steps_left = SPARE_STEPS + STEPS_A_RECORD * len(self.by_id)

    def __contains__(self, record: Record) -> bool:
        return self.by_id.get(record.text(self._id_key)) is record

    def may_walk(self) -> bool:
        """Each change of branch costs a walk. A limit on their sum keeps the time linear, whatever the file."""
        self._gave_up = self._steps_left <= 0
        return not self._gave_up

    def parent(self, record: Record) -> Record | None:
        return self.by_id.get(record.text(self._parent_key))

    def climb(self, record: Record | None) -> Iterator[Record]:
        """A record and then its ancestors, each once."""
        seen = set()
        while record and record not in seen:
            seen.add(record)
            self._steps_left -= 1
            yield record
            record = self.parent(record)

    def warnings(self, path: list[Record], speaks: Callable[[Record], bool]) -> Iterator[str]:
        """What is amiss with a path, given from its root down."""
        if self._gave_up:
            yield "It changes branch too often to follow each change. Its final conversation is exact."
        if (looped := self._in_a_cycle()) and not (path and self.parent(path[0])):
            yield f"The parents of line {looped.line} lead round in a cycle, so no conversation reaches it."
        if path and (parent_id := path[0].text(self._parent_key)):
            root, on_path = path[0], set(path)
            lost = sum(speaks(it) for it in self.by_id.values() if it.line < root.line and it not in on_path)
            cause = "leads round in a cycle" if self.parent(root) else "is not in the file"
            yield (
                f"History is cut off at line {root.line}: its parent {parent_id[:60]!r} {cause}. "
                f"Earlier messages that the model no longer sees: {lost:,}."
            )
        orphans = (it for it in self.by_id.values() if it.text(self._parent_key) and not self.parent(it))
        if lines := [it.line for it in orphans if it not in path[:1]]:
            yield (
                f"A branch is cut off at line {lines[0]}: its parent is not in the file. "
                f"Branches that no conversation reaches for this reason: {len(lines):,}."
            )

    def _in_a_cycle(self) -> Record | None:
        reached_from: dict[Record, Record] = {}
        for start in self.by_id.values():
            record: Record | None = start
            while record and record not in reached_from:
                reached_from[record] = start
                record = self.parent(record)
            if record and reached_from[record] is start:
                return record
        return None
