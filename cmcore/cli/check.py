"""cmcore check"""

import typer

from cmcore.cli.app import BAD_INPUT, Studies, counted, reporting, say, show_problems
from cmcore.cli.options import StudyOptions, study_options
from cmcore.problems import errors_in


def register(app: typer.Typer) -> None:
    app.command()(check)


@study_options
@reporting()
def check(paths: Studies, *, options: StudyOptions) -> None:
    """List every problem of a study, and write nothing.

    It takes the options of run, and finds what would stop that run.
    """
    study, problems = options.examine(paths)
    show_problems(sorted(problems, key=lambda problem: problem.severity))
    errors = len(errors_in(problems))
    tally = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'note')}"
    if errors or study is None:
        say(f"Not ready to run: {tally}.")
        raise typer.Exit(BAD_INPUT)
    study = study.included()
    sizes = [(study.experts, "expert"), (study.seed_ids, "seed"), (study.target_ids, "target")]
    say(f"Ready to run: {', '.join(counted(len(of), noun) for of, noun in sizes)}; {tally}.")
