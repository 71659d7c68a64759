"""A domain: one feature's records, checked against schemas, read from memory and written through to a backend.

Memory may be behind the medium, if somebody else writes there too. It is never ahead of it.
"""

import json
import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import msgspec

from harness.listeners import Listeners, Unsubscribe
from harness.session.events import InvalidEventError, copy_json
from harness.storage.backend import GLOBAL, Edit, StorageBackend, Tables, Unit, check_name
from harness.storage.errors import InvalidRecordError, StorageError

Operation = Literal["put", "deleted"]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DomainSpec:
    """A schema is any type that msgspec can check: `str`, `dict[str, int]`, a Struct, `Any`."""

    name: str
    version: int
    tables: Mapping[str, Any]  # table -> the schema of its records
    global_schema: Any = None  # for a domain that also has one record outside its tables
    global_initial: Any = None  # what that record is until it is first set

    def __post_init__(self) -> None:
        for name in (self.name, *self.tables):
            check_name(name)
        if type(self.version) is not int or not 0 <= self.version < 2**31:
            raise StorageError(f"a domain's version is a whole number from 0 to 2**31 - 1, not {self.version!r}")


class Change(NamedTuple):
    """What a subscriber hears. The global record has "" as its table and key."""

    domain: str
    table: str
    key: str
    operation: Operation
    value: Any = None


class Domain:
    """Records go in and come out as copies, in plain JSON. None is not a record: it means that there is none."""

    def __init__(self, spec: DomainSpec, backend: StorageBackend) -> None:
        self.spec, self.backend = spec, backend
        self._unit = Unit(spec.name, spec.version)
        self._schemas = dict(spec.tables) | ({} if spec.global_schema is None else {GLOBAL: spec.global_schema})
        self._memory: Tables = {}
        self._listeners: Listeners[[Change]] = Listeners(f"a subscriber of domain {spec.name!r}", logger)
        self._lock, self._writing = threading.RLock(), False
        if spec.global_initial is not None:
            self._checked(GLOBAL, GLOBAL, spec.global_initial)
        self.reload()

    def reload(self) -> None:
        """Catch up with other writers. Their changes are not announced."""
        with self._lock:
            stored = self.backend.load(self._unit)
            self._memory = {
                table: {key: self._checked(table, key, record) for key, record in stored.get(table, {}).items()}
                for table in self._schemas
            }

    def get(self, table: str, key: str) -> Any:
        return copy_json(self._table(table).get(key))

    def records(self, table: str) -> dict[str, Any]:
        with self._lock:
            return {key: copy_json(record) for key, record in self._table(table).items()}

    def put(self, table: str, key: str, record: Any) -> None:
        record = self._checked(table, key, record)
        self._commit(table, key, lambda stored: record)

    def update(self, table: str, key: str, edit: Edit) -> Any:
        """Store and return `edit(record)`. It is given the record on the medium, so no writer's update is lost."""

        def checked_edit(stored: Any) -> Any:
            if stored is None:
                raise StorageError(f"{self.spec.name}.{table} has no record {key!r} to update: put one first")
            return self._checked(table, key, edit(self._checked(table, key, stored)))

        with self._lock:
            self._commit(table, key, checked_edit)
            return self.get(table, key)

    def delete(self, table: str, key: str) -> bool:
        """Remove a record, and say whether there was one."""
        return self._commit(table, key, lambda stored: None)

    def get_global(self) -> Any:
        record = self.get(GLOBAL, GLOBAL)
        return copy_json(self.spec.global_initial) if record is None else record

    def set_global(self, record: Any) -> None:
        self.put(GLOBAL, GLOBAL, record)

    def subscribe(self, listener: Callable[[Change], None]) -> Unsubscribe:
        """Hear of each change made through this object, once it is durable. Call the result to stop."""
        return self._listeners.add(lambda change: listener(change._replace(value=copy_json(change.value))))

    def _commit(self, table: str, key: str, edit: Edit) -> bool:
        """Disk, then memory, then event. If the disk raises, the other two never happen."""
        if not isinstance(key, str):
            raise StorageError(f"a key is text, not {type(key).__name__}")
        if json.loads(json.dumps(key)) != key:
            raise StorageError(f"the key {key!a} holds the two halves of an emoji, and would read back as another")
        with self._lock:
            self._schema(table)
            if self._writing:
                raise RuntimeError("a subscriber or an edit cannot write: changes would be heard out of order")
            try:
                self._writing = True
                before, record = self.backend.change(self._unit, table, key, edit)
                if record is None:
                    self._memory[table].pop(key, None)
                else:
                    self._memory[table][key] = record
                if changed := (before, record) != (None, None):
                    operation: Operation = "deleted" if record is None else "put"
                    self._listeners.tell(Change(self.spec.name, table, key, operation, record))
                return changed
            except KeyboardInterrupt:  # It may have come between the disk and the memory.
                with suppress(StorageError, OSError):
                    self.reload()
                raise
            finally:
                self._writing = False

    def _table(self, table: str) -> dict[str, Any]:
        self._schema(table)
        return self._memory[table]

    def _schema(self, table: str) -> Any:
        if table not in self._schemas:
            missing = f"table {table!r}" if table else "global record"
            raise StorageError(f"domain {self.spec.name!r} has no {missing}; its tables are {list(self.spec.tables)}")
        return self._schemas[table]

    def _checked(self, table: str, key: str, record: Any) -> Any:
        """A copy of the record. Checking on the way in too means that no write can spoil the next open."""
        try:
            if record is None:
                raise InvalidEventError("a record cannot be None")
            record = copy_json(record)
            msgspec.convert(record, self._schema(table))
        except (InvalidEventError, msgspec.ValidationError, UnicodeError) as error:
            place = f"{table}[{key!r}]" if table else "the global record"
            raise InvalidRecordError(f"domain {self.spec.name!r}, {place}: {error}") from None
        return record
