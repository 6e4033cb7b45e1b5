"""The buttons of an elicitation: forms out and in, the next round, and feedback."""

from functools import partial
from pathlib import Path

from cmcore.live.click import (
    Button,
    Click,
    Dialog,
    box_text,
    for_buttons,
    open_study,
    problems_on_checks,
)
from cmcore.live.workbook import OpenStudy
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal
from cmcore.words import counted, listed


def forms(click: Click, *, again: bool = False) -> str:
    from cmcore.forms.sending import write_forms

    (folder,) = click.paths
    study = open_study(click)
    round = study.last_round + 1 if again else 1
    with problems_on_checks(click):
        sent = write_forms(study, folder, round=round, progress=click.progress)
    wrote = f"Wrote {counted(len(sent.files), 'form')} for round {round} to {folder}."
    return box_text([wrote, *sent.notes])


def collect(click: Click) -> str:
    from cmcore.formats.reading import every_problem
    from cmcore.forms.merging import merge_forms
    from cmcore.live.collecting import enter_collected
    from cmcore.results.privacy import shareable_problems

    study = open_study(click)
    with problems_on_checks(click):
        collected = merge_forms(study, click.paths)
    click.status("writing")
    enter_collected(click.study, study, collected)
    # Afresh, so that the faults are named at their cells here, and Checks is of these inputs.
    live = OpenStudy(click.book)
    click.kept = live.kept
    faults = errors_in(every_problem(live.read())) if collected.faults else []
    told = for_buttons([*collected.refused, *faults, *collected.for_checks])
    if told or live.own_sheet("Checks"):
        notes = shareable_problems(collected.for_checks, study, keep_places=True)
        live.show_problems(for_buttons([*collected.refused, *faults, *notes]))
    summary = "\n".join([*collected.summary, "Save the workbook to keep what was added."])
    if collected.refused:
        raise StudyError([Problem("forms_left_out", Place(), summary), *told])
    return box_text([summary, *told])


def feedback(click: Click, *, seeds: bool) -> str:
    """A realization cannot be taken back, so it takes a button of its own to show them."""
    from cmcore.forms.sending import owing_seeds
    from cmcore.jobs.report import write_feedback

    (folder,) = click.paths
    study = open_study(click)
    if seeds and (waiting := owing_seeds(study.included())):
        found = (
            "Final feedback shows the realizations, and the seeds are still to be answered by "
            f"{listed(waiting, 20)}."
        )
        remedy = "Use Feedback until then, or set Include to no for those who will not answer."
        raise refusal("early_feedback", found, remedy)
    with problems_on_checks(click):
        # Only for its name, which the pages' names start with.
        inputs = [Path(click.book.name)]
        written = write_feedback(study, folder, seeds=seeds, inputs=inputs, progress=click.progress)
    shows = "the scores and the realizations" if seeds else "the targets, and no seed or score"
    wrote = f"Wrote {counted(len(written.files), 'page')} to {folder}, with {shows}."
    return box_text([f"{wrote} Send each expert only their own.", *written.notes])


_FEEDBACK_FOLDER = [Dialog("folder", "Choose a folder for the feedback")]
BUTTONS = (
    Button(
        "forms",
        "Forms",
        "Write the first questionnaire for each expert, without the realizations.",
        "Experts",
        "FileSendAsAttachment",
        forms,
        [Dialog("folder", "Choose a folder for the forms")],
    ),
    Button(
        "collect",
        "Collect",
        "Add the answers in a folder of filled forms to this study. None that it has is changed.",
        "Experts",
        "Consolidate",
        collect,
        [Dialog("folder", "Choose the folder of filled forms")],
    ),
    Button(
        "next_round",
        "Next round",
        "Write forms that ask the targets again, with each expert's last answers and the panel's.",
        "Experts",
        "Repeat",
        partial(forms, again=True),
        [Dialog("folder", "Choose a new folder for the forms of the next round")],
    ),
    Button(
        "feedback",
        "Feedback",
        "Write a page for each expert on the targets. It shows no seed: use it between rounds.",
        "Experts",
        "ReviewNewComment",
        partial(feedback, seeds=False),
        _FEEDBACK_FOLDER,
    ),
    Button(
        "final_feedback",
        "Final feedback",
        "Write a page for each expert with their scores, and the realizations.",
        "Experts",
        "ReviewShowAllComments",
        partial(feedback, seeds=True),
        _FEEDBACK_FOLDER,
    ),
)
