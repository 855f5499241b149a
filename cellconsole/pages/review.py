"""An offline page for looking through an unblinded session's footage and traces."""

import os
import shutil
from collections.abc import Callable, Sequence
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from cellconsole.grading.bundle.page import script_hash, template
from cellconsole.pages.report.content import session_report
from cellconsole.pages.report.page import write_report
from cellconsole.pages.review_attachments import ReviewAttachments
from cellconsole.results.trials import TrialRow, trial_rows
from cellconsole.results.unblinded import require_unblinded
from cellconsole.session.measured import values_of
from cellconsole.session.records import Attempt
from cellconsole.session.schedule import describe
from cellconsole.session.store import Session
from cellconsole.util.errors import InputError
from cellconsole.util.outputs import appearing_whole

PAGE = "index.html"
_SCRIPTS = ("review_figures.js", "review_block.js", "review_traces.js", "review.js")


def write_review(
    session: Session, out: Path, progress: Callable[[int, int], None], problems: Sequence[str] | None = None
) -> int:
    """The folder appears whole, with copies of the clips and a report. Gives how many trials count."""
    require_unblinded(session)
    rows = trial_rows(session)
    ran = [
        (attempt, row)
        for attempt, row in zip(session.state.attempts.values(), rows, strict=True)
        if attempt.moved
    ]
    names = [policy.name for policy in session.protocol.policies]
    ran.sort(
        key=lambda pair: (
            (pair[0].run.attempts[0] if pair[0].run else pair[0]).number,
            names.index(str(pair[1]["policy"])),
        )
    )
    with appearing_whole(out) as draft:
        (draft / "clips").mkdir(parents=True)
        trials: list[dict[str, object]] = []
        attachments = ReviewAttachments(session, draft)
        for attempt, row in ran:
            progress(len(trials), len(ran))
            trials.append(_trial(session, attempt, row, draft) | {"attachments": attachments.write(attempt)})
        data = {"policies": names, "columns": list(next(iter(rows), {})), "trials": trials}
        (draft / PAGE).write_text(_page(session, data), "utf-8", newline="")
        write_report(session_report(session, problems), draft / "report.html", review=PAGE)
    return sum(bool(row["counted"]) for _, row in ran)


def link_to(review: Path, report: Path) -> str:
    if not (review / PAGE).is_file():
        raise InputError(f"{review} holds no review. `cellconsole review` writes one.")
    return quote(Path(os.path.relpath(review / PAGE, report.parent)).as_posix())


def _trial(session: Session, attempt: Attempt, row: TrialRow, draft: Path) -> dict[str, object]:
    run, milestones = attempt.run, session.plan.rubric_in(attempt.scenario).asks.milestones
    notes = [attempt.score and attempt.score.note, *(given.grade.note for given in attempt.grades.values())]
    return {
        "row": row | {"clips": None},  # The page fills in where its own copies are, when it saves a table.
        "group": run.opened.n if run else attempt.ticket,
        "label": f"Block {run.opened.block}" if run else str(row["kind"]).replace("_", "-").capitalize(),
        "condition": describe(session.schedule.scenarios[attempt.scenario].condition),
        "start": list(run.opened.start_state.items()) if run else [],  # Pairs, which keep their order.
        "notes": list(filter(None, notes)),
        "safety": _safety_events(attempt),
        "measured": _measured(session, attempt),
        "milestones": [
            {"name": milestones[tick.milestone - 1], "seconds": tick.seconds}
            for tick in attempt.ticks
            if tick.milestone <= len(milestones)
        ],
        "clips": _copy_clips(session, attempt, draft),
    }


def _measured(session: Session, attempt: Attempt) -> list[str]:
    """Each measurement in words, such as "peak_force 44.5 N, past its limit"."""
    values, said = values_of(session, attempt), []
    for measurement in session.protocol.measurements:
        name = measurement.name
        text = f"{name} {values[name]:.10g} {measurement.unit}".strip() if name in values else f"no {name}"
        said.append(f"{text}, past its limit" if name in attempt.past_limit else text)
    return said


def _safety_events(attempt: Attempt) -> list[dict[str, object]]:
    """One entry for each intervention that is counted, with its time from a source that logged them all."""
    events: list[dict[str, object]] = []
    for kind, number in attempt.interventions.items():
        logs = (_times(attempt, kind, source) for source in ("controller", "operator"))
        whole = (log for log in logs if len(log) == number)
        times = min(whole, key=lambda log: log.count(None), default=[None] * number)
        events += [{"kind": kind, "seconds": seconds} for seconds in times]
    return events


def _times(attempt: Attempt, kind: str, source: str) -> list[float | None]:
    """When one source logged events of a kind. Taking one back removes the latest."""
    times: list[float | None] = []
    for event in attempt.safety:
        if (event.kind, event.source) != (kind, source):
            continue
        if event.count < 0:
            del times[event.count :]
        else:
            times += [event.seconds] * event.count
    return times


def _copy_clips(session: Session, attempt: Attempt, draft: Path) -> list[dict[str, object]]:
    """An entry for each of the attempt's cameras. It has no `file` if its clip is missing."""
    if attempt.footage is None:
        return []
    clips: list[dict[str, object]] = []
    for clip in attempt.footage.clips:
        source = session.folder.clips / Path(clip.file).name
        entry = {"camera": clip.camera, "skip": clip.pre_roll, "fps": 30, "complete": clip.complete}
        if source.is_file():
            shutil.copyfile(source, draft / "clips" / source.name)
            entry["file"] = quote(f"clips/{source.name}")
        clips.append(entry)
    clips.extend({"camera": camera} for camera in attempt.footage.missing)
    return clips


def _page(session: Session, data: object) -> str:
    script = template("player.js") + "".join(map(_own, _SCRIPTS))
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
