"""An offline page for looking through an unblinded session's footage."""

import os
import shutil
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from cellconsole.grading.bundle.page import script_hash, template
from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import write_report
from cellconsole.results.trials import TrialRow, trial_rows
from cellconsole.results.unblinded import require_unblinded
from cellconsole.session.records import Attempt
from cellconsole.session.schedule import describe
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import appearing_whole

PAGE = "index.html"


def write_review(session: Session, out: Path, progress: Callable[[int, int], None]) -> int:
    """The folder appears whole, with copies of the clips and a report. Gives the number of trials."""
    require_unblinded(session)
    rows = trial_rows(session)
    ran = [
        (attempt, row)
        for attempt, row in zip(session.state.attempts.values(), rows, strict=True)
        if attempt.moved
    ]
    names = [policy.name for policy in session.protocol.policies]
    ran.sort(
        key=lambda each: (
            (each[0].run.attempts[0] if each[0].run else each[0]).number,
            names.index(str(each[1]["policy"])),
        )
    )
    with appearing_whole(out) as draft:
        (draft / "clips").mkdir(parents=True)
        trials: list[dict[str, object]] = []
        for attempt, row in ran:
            progress(len(trials), len(ran))
            trials.append(_trial(session, attempt, row, draft))
        data = {"policies": names, "columns": list(next(iter(rows), {})), "trials": trials}
        (draft / PAGE).write_text(_page(session, data), "utf-8", newline="")
        write_report(session_report(session), draft / "report.html", review=PAGE)
    return len(ran)


def link_to(review: Path, report: Path) -> str:
    if not (review / PAGE).is_file():
        raise InputError(f"{review} holds no review. `cellconsole review` writes one.")
    return quote(Path(os.path.relpath(review / PAGE, report.parent)).as_posix())


def _trial(session: Session, attempt: Attempt, row: TrialRow, draft: Path) -> dict[str, object]:
    run, clips = attempt.run, []
    for clip in attempt.footage.clips if attempt.footage else ():
        if (source := session.folder.clips / Path(clip.file).name).is_file():
            shutil.copyfile(source, draft / "clips" / source.name)
            file = quote(f"clips/{source.name}")
            clips.append(
                {
                    "camera": clip.camera,
                    "file": file,
                    "skip": clip.pre_roll,
                    "fps": 30,
                    "complete": clip.complete,
                }
            )
    notes = [attempt.score and attempt.score.note, *(each.grade.note for each in attempt.grades.values())]
    kinds = attempt.interventions
    return {
        "row": row,
        "group": run.opened.n if run else attempt.ticket,
        "label": f"Block {run.opened.block}" if run else str(row["kind"]).replace("_", "-").capitalize(),
        "condition": describe(session.schedule.scenarios[attempt.scenario].condition),
        "start": run.opened.start_state if run else {},
        "notes": list(filter(None, notes)),
        "safety": [
            {"kind": e.kind, "seconds": e.seconds} for e in attempt.safety if e.count > 0 and kinds[e.kind]
        ],
        "clips": clips,
    }


def _page(session: Session, data: object) -> str:
    script = template("player.js") + _own("review.js")
    html = Environment(autoescape=True, undefined=StrictUndefined).from_string(_own("review.html"))
    return html.render(
        name=session.protocol.name,
        simulated=session.state.simulated,
        data=data,
        transport=template("transport.html"),
        style=template("grading.css") + _own("review.css"),
        script=script,
        script_hash=script_hash(script),
    )


def _own(name: str) -> str:
    """One of the review page's own templates. The player and the base style are the grading page's."""
    return files("cellconsole.pages").joinpath("templates", name).read_text("utf-8")
