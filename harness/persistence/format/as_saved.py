"""Logs as editors and shells save them. The bytes decide the encoding, never the file's name."""

import codecs
import json

from harness.persistence.errors import NotALogError


def to_utf8(data: bytes) -> bytes:
    """Undo a byte-order mark, UTF-16 or UTF-32, and lines that end in a bare carriage return."""
    encoding = json.detect_encoding(data[:4])
    if encoding == "utf-8-sig":
        data = data.removeprefix(codecs.BOM_UTF8)
    elif encoding != "utf-8":
        decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
        try:
            data = decoder.decode(data).encode("utf-8", "backslashreplace")
        except UnicodeError:
            raise NotALogError(f"it begins like {encoding} text, and is not") from None
        if decoder.getstate()[0]:  # Cut inside a character: leave a byte that shows the tear.
            data += b"\xff"
    return data if b"\n" in data else data.replace(b"\r", b"\n")
