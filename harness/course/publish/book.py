"""`harness book`: the docs and the executed learner editions, as a static site that needs no network."""

import importlib.util
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat

from harness.course.files import DATA, NOTEBOOKS, scratch
from harness.course.marks.kernels import execute
from harness.course.publish.sources import CHECK_CALL, read_source
from harness.course.syllabus import LESSONS

PROJECT = NOTEBOOKS.parent
CONFIGURATION = """
project = html_title = "How an agent remembers"
extensions = ["myst_nb"]
html_theme = "furo"
html_copy_source = html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["book.css"]
nb_execution_mode = "off"
nb_mime_priority_overrides = [("html", "image/png", 5)]
nb_render_markdown_format = "myst"
myst_heading_anchors = 3
myst_enable_extensions = ["deflist"]
exclude_patterns = ["jupyter_execute"]
"""
STYLE = """
.cell_output { overflow-x: auto; }
.highlight pre { white-space: pre-wrap; }
table.dataframe { border: 0; border-collapse: collapse; font-size: 0.85em; }
table.dataframe td, table.dataframe th {
  border: 0; border-bottom: 1px solid var(--color-background-border); padding: 0.2em 0.6em; text-align: left;
}
"""
PARTS = ("logs", "projections", "state", "storage", "scheduler", "sandbox", "memory")  # in the lessons' order
SECTIONS = {  # Sphinx names any page that is missing here, and the build fails.
    "Lessons": ["docs/learning", "lessons/*", "docs/glossary"],
    "Teaching": ["docs/teaching/index", "docs/authoring"],
    "Reference": ["docs/architecture", *(f"docs/{part}" for part in PARTS), "docs/reliability", "data/README"],
}


def build_book(output_dir: Path, *, progress: Callable[[float], None] = lambda fraction: None) -> Path:
    """Return the site's first page. Files in `output_dir` that are not the site's are left alone."""
    if not all(map(importlib.util.find_spec, ("myst_nb", "furo"))):
        raise ValueError("the book needs the extra `book`: run `uv run --extra book harness book` in a checkout")
    output_dir.mkdir(parents=True, exist_ok=True)
    source = scratch()
    _write_pages(source)
    (source / "lessons").mkdir()
    with ThreadPoolExecutor(2) as pool:
        for done, _ in enumerate(pool.map(lambda name: _write_lesson(name, source / "lessons"), LESSONS), 1):
            progress(done / len(LESSONS))
    site = scratch() / "html"
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "--keep-going", "-d", scratch(), source, site]
    sphinx = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace")
    if sphinx.returncode:
        raise ValueError(f"Sphinx could not build the book:\n{sphinx.stderr}")
    shutil.copytree(site, output_dir, dirs_exist_ok=True)
    return output_dir / "index.html"


def _write_lesson(name: str, folder: Path) -> None:
    """The learner edition has every figure and no answer. On a page, a check could only say "not started"."""
    notebook = read_source(name).learner
    notebook.cells = [cell for cell in notebook.cells if not CHECK_CALL.match(cell.source)]
    for cell in execute(notebook, strict=False).cells:
        for output in cell.get("outputs", ()):
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}
    nbformat.write(notebook, folder / f"{name}.ipynb")


def _write_pages(source: Path) -> None:
    shutil.copytree(PROJECT / "docs", source / "docs")
    for name, text in {"conf.py": CONFIGURATION, "_static/book.css": STYLE}.items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text, encoding="utf-8")
    (source / "data").mkdir()
    shutil.copy(DATA / "README.md", source / "data")
    # The contents are added here so that the same pages read cleanly in the repository.
    readme = re.sub(r"\[([^]]+)\]\(LICENSE\)", r"\1", (PROJECT / "README.md").read_text(encoding="utf-8"))
    contents = "".join(_toctree(entries, caption) for caption, entries in SECTIONS.items())
    (source / "index.md").write_text(readme + contents, encoding="utf-8")
    with (source / "docs/teaching/index.md").open("a", encoding="utf-8") as guide:
        guide.write(_toctree(["*"], ""))


def _toctree(entries: list[str], caption: str) -> str:
    return "\n".join(
        ["", "```{toctree}", ":hidden:", ":glob:", f":caption: {caption}" * bool(caption), *entries, "```\n"]
    )
