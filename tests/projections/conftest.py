import pytest

from tests.projections.support import BACKENDS


@pytest.fixture(params=BACKENDS)
def backend(request, tmp_path):
    return BACKENDS[request.param](tmp_path / "logs")
