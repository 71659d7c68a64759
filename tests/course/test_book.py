import html
import re

import pytest

from harness.course.publish.book import build_book
from harness.course.publish.sources import read_source
from harness.course.syllabus import LESSONS


@pytest.mark.slow
def test_the_book_has_figures_and_search_and_no_answers(tmp_path):
    pytest.importorskip("myst_nb", reason="needs the extra `book`")
    site = build_book(tmp_path).parent
    assert "watermark" in (site / "searchindex.js").read_text(encoding="utf-8")
    assert (site / "docs/glossary.html").exists()
    contents = re.findall(r'toctree-l1[^>]*><a [^>]*href="([^"]+)"', (site / "index.html").read_text(encoding="utf-8"))
    assert contents[0] == "docs/learning.html"
    assert len(contents) == len(set(contents))
    for page in site.rglob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]*(src|href)="(https?:)?//', page.read_text(encoding="utf-8")), page
    for name in LESSONS:
        page = (site / f"lessons/{name}.html").read_text(encoding="utf-8")
        assert len(re.findall(r'<img alt="[^"]{30,}" [^>]*_images/', page)) >= 3
        text = html.unescape(re.sub(r"<[^>]+>", "", page))
        assert "Why this works" not in text
        for answer in read_source(name).answers.values():
            assert answer.starter.split("\n")[0] in text
            assert answer.solution not in text
