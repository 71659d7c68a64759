"""Opening a notebook that somebody else saved, and telling which lesson it is."""

import io
import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from harness.course.syllabus import LESSON_OF, LESSONS, Lesson

LARGEST_NOTEBOOK = 200 * 2**20


def is_notebook(path: Path) -> bool:
    """By its suffix or, since browsers and mail programs add suffixes of their own, by how it begins."""
    if path.name.startswith(".") or path.is_dir():
        return False
    if path.suffix.lower() == ".ipynb":
        return True
    with suppress(OSError), path.open("rb") if path.is_file() else io.BytesIO() as file:
        return bool(re.match(rb'\W{0,20}\{\s*"(cells|nbformat)"', file.read(64).replace(b"\0", b"")))
    return False


def open_notebook(path: Path) -> NotebookNode:
    """Read a notebook's cells and metadata, in any Unicode encoding. Saved outputs are left behind."""
    if not path.is_file():
        raise ValueError(f"{path.name} is not a file")
    if path.stat().st_size > LARGEST_NOTEBOOK:
        raise ValueError(f"{path.name} is over {LARGEST_NOTEBOOK // 2**20} MiB: clear its outputs and save it again")
    try:
        saved = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path.name} is cut short, or is not a notebook ({error})") from None
    try:
        cells = [
            nbformat.v4.new_code_cell(source) if kind == "code" else nbformat.v4.new_markdown_cell(source)
            for kind, source in ((cell["cell_type"], "".join(cell["source"])) for cell in saved["cells"])
        ]
        notebook: NotebookNode = nbformat.v4.new_notebook(cells=cells)
        ours = saved.get("metadata", {}).get("harness")
        notebook.metadata["harness"] = ours if isinstance(ours, dict) else {}
    except (KeyError, TypeError, AttributeError):
        raise ValueError(f"{path.name} is JSON, but not a notebook of format 4") from None
    return notebook


def recognise(notebook: NotebookNode) -> Lesson | None:
    """Go by the answers that it defines, then by its metadata: files get renamed, and cells pasted."""
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    votes = Counter(lesson.name for name, lesson in LESSON_OF.items() if defines(code, name))
    named = str(notebook.metadata.get("harness", {}).get("lesson"))
    if named in LESSONS and (votes[named] or not votes):
        return LESSONS[named]
    return LESSONS[votes.most_common(1)[0][0]] if votes else None


def defines(code: str, name: str) -> bool:
    return bool(re.search(rf"^(?:(?:def|class)\s+{name}\b|{name}\s*[:=])", code, re.MULTILINE))
