import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from cmcore.process import tune

tune()

# Hypothesis mixes in the constants of whichever of our modules are loaded, so that the examples
# would change with the order of the tests.
providers.is_local_module_file = lambda path: False

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

# Folders and files.
_SLOW = {"excel", "libreoffice", "live", "windows", "test_in_libreoffice", "test_in_chromium"}
_SLOW |= {"test_docs", "test_freshness", "test_open_xml"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW & {item.path.parent.name, item.path.stem}:
            item.add_marker("slow")
