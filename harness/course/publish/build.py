"""`harness build`: write each lesson's learner edition and its executed solution."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import nbformat
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from harness.course.files import IS_CHECKOUT, NOTEBOOKS
from harness.course.marks.kernels import execute
from harness.course.publish.sources import read_source
from harness.course.syllabus import LESSONS, find_lesson


def build(lessons: Iterable[str] = ()) -> Iterator[str]:
    """Build the named lessons, or all of them, and yield each name when it is done."""
    if not IS_CHECKOUT:
        raise ValueError("building changes the course's own files, so it needs a checkout of the repository")
    for name in _names(lessons):
        source = read_source(name)
        try:
            execute(source.solved, strict=True)
        except CellExecutionError as error:
            plain = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
            raise ValueError(f"{name} does not run to its end.\n{plain}") from None
        _refuse_local_paths(name, source.solved)
        for path, notebook in _editions(name, source.learner, source.solved, NOTEBOOKS):
            path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
        yield name


def stale(lessons: Iterable[str] = (), folder: Path = NOTEBOOKS) -> list[str]:
    """A sentence for each generated notebook that its source would not give. Nothing is executed."""
    problems = []
    for name in _names(lessons):
        source = read_source(name)
        for path, fresh in _editions(name, source.learner, source.solved, folder):
            if problem := _difference(path, fresh, executed=fresh is source.solved):
                problems.append(f"{path.relative_to(folder).as_posix()} {problem}: run `harness build {name[:2]}`")
    return problems


def _names(lessons: Iterable[str]) -> list[str]:
    return [find_lesson(wanted).name for wanted in lessons] or list(LESSONS)


def _editions(name: str, learner: NotebookNode, solved: NotebookNode, folder: Path) -> list[tuple[Path, NotebookNode]]:
    return [(folder / f"{name}.ipynb", learner), (folder / "solutions" / f"{name}.ipynb", solved)]


def _difference(path: Path, fresh: NotebookNode, *, executed: bool) -> str | None:
    def outline(notebook: NotebookNode) -> object:
        cells = [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]
        return notebook.metadata.get("harness"), cells

    try:
        saved = nbformat.read(path, as_version=4)
    except (OSError, ValueError):
        return "is missing or unreadable"
    if outline(saved) != outline(fresh):
        return "is stale"
    if any((cell.execution_count is not None) != executed for cell in saved.cells if cell.cell_type == "code"):
        return "has cells that were never executed" if executed else "has been executed"
    return None


def _refuse_local_paths(name: str, notebook: NotebookNode) -> None:
    """Such an output would differ on the next machine, and tell it about this one."""
    places = (str(NOTEBOOKS.parent), str(Path(tempfile.gettempdir(), "harness-")), str(Path.home() / "_")[:-1])
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            text = output.get("text") or output.get("data", {}).get("text/plain", "")
            if any(place in text for place in places):
                raise ValueError(f"{name}: this cell shows a path of this machine:\n{cell.source}")
