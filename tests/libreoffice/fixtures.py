import pytest

from tests import needs
from tests.libreoffice.office import Calc, Home


def installed_home(locale="en-US"):
    home = Home(needs.libreoffice_with_python())
    done = home.cmcore("addin", "install", "--libreoffice")
    assert done.returncode == 0, done.stderr
    home.set_up(locale)
    return home


@pytest.fixture(scope="session")
def running_calc():
    """One for all of a worker's tests, since it takes seconds to install and start."""
    home = installed_home()
    calc = Calc(home)
    yield calc
    calc.end()
    home.remove()


@pytest.fixture
def libreoffice(running_calc):
    running_calc.reset()
    return running_calc
