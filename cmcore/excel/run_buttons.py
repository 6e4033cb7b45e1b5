"""The buttons that analyse the open study."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cmcore.analyses.run import analyse
from cmcore.excel.click import Click
from cmcore.excel.live_book import LiveBook
from cmcore.excel.messages import for_buttons
from cmcore.formats.reading import accepted_study, every_problem
from cmcore.problems import Place, Problem, StudyError, errors_in
from cmcore.results.record import checks_sheet
from cmcore.study.study import Study


def check(press: Click) -> str:
    live = LiveBook(press.book)
    problems = every_problem(live.read())
    _show_problems(live, problems)
    if errors := errors_in(problems):
        raise _pointing_at_checks(errors)
    return "No errors. Checks has notes that are worth reading." if problems else "No errors."


def compute(press: Click) -> None:
    _run(press, "Scores", lambda study: study)


def robustness(press: Click) -> None:
    def with_robustness(study: Study) -> Study:
        names = ("robustness_items", "robustness_experts")
        return study.with_settings(**{n: 1 for n in names if getattr(study.settings, n) == 0})

    _run(press, "Robustness items", with_robustness)


def cross_validation(press: Click) -> None:
    _run(press, "Cross-validation", lambda study: study.with_settings(cross_validation=True))


def random_experts(press: Click) -> None:
    _run(press, "Random experts", lambda study: study.with_settings(random_experts=True))


@contextmanager
def problems_on_checks(live: LiveBook) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        # A file that is in the way is no fault of the study's.
        if all(problem.place.file and not problem.place.sheet for problem in error.problems):
            raise
        _show_problems(live, error.problems)
        raise _pointing_at_checks(errors_in(error.problems)) from None


def _run(press: Click, to_show: str, adjusted: Callable[[Study], Study]) -> None:
    live = LiveBook(press.book)
    with problems_on_checks(live):
        try:
            results = analyse(adjusted(accepted_study(live.read())), press.progress)
            press.status("writing")
            written = live.show_run(results)
        except Exception:
            live.mark_failed()
            raise
    live.turn_to(to_show if to_show in written else "Checks")


def _show_problems(live: LiveBook, problems: Sequence[Problem]) -> None:
    live.show(checks_sheet(for_buttons(problems)))
    live.turn_to("Checks")


def _pointing_at_checks(errors: Sequence[Problem]) -> StudyError:
    count = "1 error" if len(errors) == 1 else f"{len(errors):,} errors"
    return StudyError(
        [Problem("errors_on_checks", Place(), f"The Checks sheet lists {count} to mend."), *errors]
    )
