import tempfile

import pytest

from harness_lessons.sandbox_qa import leaky


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def caller(home):
    return leaky.stand_in_caller(home)


@pytest.fixture(autouse=True)
def temp(tmp_path, monkeypatch):
    """Each test has a temp folder of its own, and must leave it empty."""
    folder = tmp_path / "temp"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []
