import pytest

from tests.libreoffice.fixtures import libreoffice, running_calc  # noqa: F401
from tests.live.studies import saved, small_study


@pytest.fixture
def path(tmp_path):
    return saved(small_study(), tmp_path)
