"""The Python interface documents itself: its options are spelt out, and its examples run."""

import doctest
import inspect
import shutil

import matplotlib
import pytest

import cmcore
from tests.needs import ROOT

FUNCTIONS = [f for name in cmcore.__all__ if inspect.isfunction(f := getattr(cmcore, name))]
DOCUMENTED = [*FUNCTIONS, cmcore.Study.from_frames, cmcore.Settings, cmcore.plot]


@pytest.mark.parametrize("public", DOCUMENTED, ids=lambda public: public.__name__)
def test_its_example_runs(public, tmp_path, monkeypatch):
    """In a folder that holds the example as study.xlsx, which is also `study`."""
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "templates" / "example.xlsx", "study.xlsx")
    names = {"cmcore": cmcore, "study": cmcore.read("study.xlsx")}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


@pytest.mark.parametrize("public", [*FUNCTIONS, cmcore.Settings], ids=lambda f: f.__name__)
def test_its_options_are_named_and_typed(public):
    for parameter in inspect.signature(public).parameters.values():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
