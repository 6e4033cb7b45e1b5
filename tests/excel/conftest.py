from functools import cache

import pytest

from cmcore.excel.building import build_addin
from tests.rig.fixtures import addin, excel  # noqa: F401


@pytest.fixture(scope="session")
def addin_for(tmp_path_factory):
    @cache
    def build(system):
        path = tmp_path_factory.mktemp("start up") / "cmcore.xlam"
        build_addin(path, system.interpreter)
        return path

    return build
