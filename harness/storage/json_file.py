"""The JSON backend: one readable file a unit, laid out as dsh's are, and replaced whole at each write."""

import os
import sys
from pathlib import Path
from typing import Any

import msgspec

from harness import disk
from harness.storage.backend import (
    GLOBAL,
    Edit,
    StorageBackend,
    Tables,
    Unit,
    check_name,
    check_version,
    decode,
    encode,
    malformed,
)


class _Stamp(msgspec.Struct):
    name: str
    version: int


class _Stamped(msgspec.Struct):
    unit: _Stamp


class _Document(_Stamped, forbid_unknown_fields=True):
    tables: Tables
    global_record: Any = msgspec.field(name="global", default=None)


class JsonStorage(StorageBackend):
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()

    def locate(self, name: str) -> Path:
        is_device = disk.WINDOWS_DEVICE.fullmatch(check_name(name)) and sys.platform == "win32"
        return self.folder / (f"_{name}.json" if is_device else f"{name}.json")

    def load(self, unit: Unit) -> Tables:
        path = self.locate(unit.name)
        try:
            stored = decode(path, path.read_bytes())
        except FileNotFoundError:
            return {}
        stamp = _parse(path, stored, _Stamped).unit
        if stamp.name != unit.name:
            raise malformed(path, f"it holds {stamp.name!r}, not {unit.name!r}")
        check_version(path, unit, stamp.version)  # First, since another version may have another layout.
        document = _parse(path, stored, _Document)
        tables = {name: records for name, records in document.tables.items() if records}
        return tables if document.global_record is None else tables | {GLOBAL: {GLOBAL: document.global_record}}

    @disk.unlocking_on_interrupt
    def change(self, unit: Unit, table: str, key: str, edit: Edit) -> tuple[Any, Any]:
        path = self.locate(unit.name)
        disk.make_directory(self.folder)
        with disk.lock(path):
            tables = self.load(unit)  # Afresh: the file holds other writers' records too.
            records = tables.setdefault(table, {})
            before = records.get(key)
            after = edit(before)
            if after is not None:
                records[key] = after
            elif key in records:
                del records[key]
            else:
                return None, None
            document = {"unit": unit._asdict(), "global": tables.pop(GLOBAL, {}).get(GLOBAL), "tables": tables}
            disk.replace(path, encode(document, indent=2) + b"\n")
        return before, after


def _parse(path: Path, stored: Any, shape: type[Any]) -> Any:
    try:
        return msgspec.convert(stored, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise malformed(path, f"it is not a storage file: {error}") from None
