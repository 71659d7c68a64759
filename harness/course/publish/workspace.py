"""`harness start`: the learner's own folder. Nothing in it is ever overwritten."""

import itertools
import os
from pathlib import Path

from harness.course.files import NOTEBOOKS
from harness.course.marks.notebooks import open_notebook
from harness.course.syllabus import LESSONS, find_lesson

# Both only point into the package, so a folder made by an older release stays up to date.
SETTINGS = {
    "conftest.py": (
        '"""Makes `pytest --nbval-lax` fail once for each core exercise that is not solved yet."""\n\n'
        'pytest_plugins = ["harness.course.pytest_plugin"]\n'
    ),
    "pytest.ini": (
        "[pytest]\n"
        "addopts = --nbval-lax --nbval-current-env --nbval-cell-timeout=60\n"
        "norecursedirs = .* fresh solutions\n"
    ),
}


def prepare(folder: Path, *, fresh: str | None = None, solutions: bool = False) -> tuple[list[str], Path]:
    """Add what the folder lacks. Return what to tell the learner, and the notebook to open."""
    wanted = find_lesson(fresh) if fresh is not None else None
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file: name a folder for the course")
    added, notes = 0, []
    for lesson in LESSONS.values():
        original, theirs = NOTEBOOKS / f"{lesson.name}.ipynb", folder / f"{lesson.name}.ipynb"
        if _create(theirs, original.read_bytes()):
            added += 1
        elif remark := _compare(theirs, original):
            notes.append(f"{remark} Yours is untouched; add `--fresh {lesson.number}` for a clean copy.")
    for name, text in SETTINGS.items():
        if not _create(folder / name, text.encode()) and b"nbval" not in (folder / name).read_bytes():
            notes.append(f"{name} is your own and was kept, so pytest may not judge the exercises here.")
    notes.insert(0, f"{folder}: {added} lessons added, {len(LESSONS) - added} of yours kept.")
    first = folder / f"{next(iter(LESSONS))}.ipynb"
    if solutions:
        copies = [_copy(NOTEBOOKS / "solutions" / f"{name}.ipynb", folder / "solutions") for name in LESSONS]
        notes.append(f"The solved lessons are in {copies[0].parent}.")
    if wanted:
        first = _copy(NOTEBOOKS / f"{wanted.name}.ipynb", folder / "fresh")
        notes.append(f"A clean copy is at {first}. To have it checked, move it up in place of yours.")
    return notes, first


def launch(folder: Path, notebook: Path) -> None:
    """Run JupyterLab in this process, until the learner stops it."""
    from jupyterlab.labapp import LabApp

    # Our defaults wrap long lines, and spare a newcomer the question about Jupyter's news feed.
    search = [os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, search))
    arguments = [
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{notebook.relative_to(folder).as_posix()}",
        # The course needs no network, so JupyterLab is not to use it either.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        arguments.append("--allow-root")
    LabApp.launch_instance(arguments)  # type: ignore[no-untyped-call]


def _compare(theirs: Path, original: Path) -> str | None:
    try:
        edition = open_notebook(theirs).metadata.harness.get("edition")
    except (OSError, ValueError) as error:
        return f"{error}."
    is_current = edition == open_notebook(original).metadata.harness["edition"]
    return None if is_current else f"{theirs.name} has a newer edition."


def _copy(original: Path, folder: Path) -> Path:
    """Copy under the first name that is free, or that already holds these very bytes."""
    data = original.read_bytes()
    names = itertools.chain([original.name], (f"{original.stem}-{n}.ipynb" for n in itertools.count(2)))
    return next(path for path in map(folder.joinpath, names) if _create(path, data) or path.read_bytes() == data)


def _create(path: Path, data: bytes) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(data)
    except OSError:
        path.unlink()  # Half a lesson would pass for the learner's work next time.
        raise
    return True
