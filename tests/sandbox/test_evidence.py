import json
import os
from pathlib import Path

import pytest

from harness.sandbox import evidence_folder, write_evidence
from tests.sandbox.support import report_on

SAMPLE = json.loads((Path(__file__).parents[1] / "samples/sandbox/verdict-v1.json").read_text(encoding="utf-8"))


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree/deep/er").mkdir(parents=True)
    (tmp_path / "tree/.git").write_text("gitdir: elsewhere\n")  # as in a linked work tree
    return (tmp_path / "tree").resolve()


def test_resolving_gives_one_place_and_creates_nothing(tree):
    assert evidence_folder("a-1", tree) == evidence_folder("a-1", tree / "deep/er") == tree / ".harness/evidence/a-1"
    assert not (tree / ".harness").exists()


@pytest.mark.parametrize("slug", ["", "..", "a/b", "/a", "A", "a\n", "a--b", "-a", "é", "a" * 101, "nul"])
def test_an_unsafe_slug_is_refused(tree, slug):
    with pytest.raises(ValueError, match="unsafe slug"):
        evidence_folder(slug, tree)


def test_a_folder_in_no_work_tree_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no git work tree"):
        evidence_folder("a", tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="Windows keeps symbolic links for administrators")
@pytest.mark.parametrize(
    "link", [".harness", ".harness/evidence", ".harness/evidence/a", ".harness/evidence/a/README.md"]
)
@pytest.mark.parametrize("target", [".", "dangling"])
def test_a_symlink_that_leads_out_is_refused(tree, tmp_path, link, target):
    (tree / link).parent.mkdir(parents=True, exist_ok=True)
    (tree / link).symlink_to(tmp_path / target)
    with pytest.raises(ValueError, match="leads out"):
        write_evidence(SAMPLE, "a", tree)


def test_a_file_in_the_way_is_refused(tree):
    (tree / ".harness").touch()
    with pytest.raises(ValueError, match="in the way"):
        evidence_folder("a", tree)


def test_a_stored_report_gives_a_four_part_note(tree):
    folder = write_evidence(SAMPLE, "a", tree)
    parts = dict(part.split("\n", 1) for part in (folder / "README.md").read_text(encoding="utf-8").split("\n## ")[1:])
    assert list(parts) == ["Tested", "Observed", "Why it is enough", "Omitted"]
    assert "comment_checker" in parts["Omitted"] and "comment_checker" not in parts["Tested"]
    assert "settings.json" in parts["Observed"] and "It is not" in parts["Why it is enough"]
    assert json.loads((folder / "verdict.json").read_bytes()) == SAMPLE


def test_reports_still_have_the_stored_shape(caller):
    report = report_on(caller, "")
    assert report["format"] == SAMPLE["format"] and SAMPLE.keys() - report.keys() == {"build"}
    assert all(report[part].keys() == SAMPLE[part].keys() for part in ("isolation", "sandbox", "cleanup"))


def test_earlier_evidence_is_kept(tree):
    (write_evidence(SAMPLE, "a", tree) / "README.md").write_text("my own words")
    write_evidence(SAMPLE, "a", tree)
    folder = write_evidence(SAMPLE, "a", tree)
    assert (folder / "README.1.md").read_text() == "my own words"
    assert len(list(folder.iterdir())) == 6


def test_no_secret_reaches_the_evidence(caller, home, tree):
    """The subject is handed three secrets, finds two more in protected files, and prints them all."""
    caller |= {"PLAIN_NAME": "made-up-one", "DATABASE": "db://me:made-up-two@host/x"}
    (home / ".harness/config").write_text('{"apiKey": "made-up-three"}')
    (home / ".harness/token").write_text("made-up-four\n")
    code = """
print(os.environ['MODEL_API_KEY'], os.environ['PLAIN_NAME'], os.environ['DATABASE'].split(':')[2])
print(open(sys.argv[1] + '/config').read().split()[1], open(sys.argv[1] + '/token').read())
open(sys.argv[1] + '/' + os.environ['MODEL_API_KEY'], 'w')
sys.exit('Bearer made-up-five was refused')
"""
    report = report_on(caller, code, home / ".harness", allow=["MODEL_API_KEY", "PLAIN_NAME", "DATABASE"])
    assert report["scenarios"]["it"]["stdout"].count("[redacted]") == 5
    assert report["scenarios"]["it"]["stderr"] == "Bearer [redacted] was refused\n"
    for path in write_evidence(report, "a", tree).iterdir():
        assert "made-up" not in path.read_text(encoding="utf-8")
