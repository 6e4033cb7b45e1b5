import pytest

from cmcore.excel import ADDIN_NAME
from cmcore.excel.building import build_addin
from tests.rig.excel import PYTHON, Excel


@pytest.fixture(scope="session")
def addin(tmp_path_factory):
    path = tmp_path_factory.mktemp("start up") / ADDIN_NAME
    build_addin(path, PYTHON)
    return path


@pytest.fixture
def excel(addin):
    return Excel(addin)
