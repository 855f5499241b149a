"""Exporting a grading bundle."""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cellconsole.grading.bundle.choice import choose
from cellconsole.grading.bundle.clip import frame_rate, salted
from cellconsole.grading.bundle.draft import Draft
from cellconsole.grading.bundle.index import INDEX, MANIFEST, PAGE, SHEET, Asks, BundleIndex, ClipView, Item
from cellconsole.grading.bundle.key import Key, rubric_stamp, storing_key
from cellconsole.grading.bundle.page import page, sheet
from cellconsole.grading.prescore.stored import disputed, read_prescores
from cellconsole.session.events import BundleExported, GradingStage, StoredClip
from cellconsole.session.records import Attempt
from cellconsole.session.store import Session
from cellconsole.spec.plan import VERSIONED_FILES, rubric_file
from cellconsole.study.grading import replaces_scores
from cellconsole.util.errors import CheckError, InputError
from cellconsole.util.files import file_hash
from cellconsole.util.outputs import check_output, refuse_inside_record
from cellconsole.video.remux import remux_salted

# With no vowel and no digit, a name spells nothing, and no spreadsheet takes it for a number or a date.
_LETTERS = "bcdfghjkmnpqrstvwxz"
_FEW_TRIALS = 10


@dataclass(frozen=True)
class Exported:
    bundle: int
    stage: GradingStage
    trials: int
    files: int
    simulated: bool
    warnings: list[str]


def write_bundle(
    session: Session,
    out: Path,
    progress: Callable[[int, int], None],
    *,
    stage: GradingStage = "first",
    only_new: bool = False,
    skip_damaged: bool = False,
) -> Exported:
    """Write a folder, or a zip if `out` ends in .zip. `progress` is given trials done and trials in all."""
    _ = session.allocation  # Only the owner can store the key.
    if not all(os.access(each, os.W_OK) for each in (session.folder.events, session.folder.sealed)):
        raise InputError(
            f"{session.folder.path} is read-only, and a bundle is logged in its session. "
            "Use the owner's account, or the session's own folder and not a read-only copy."
        )
    refuse_inside_record(session.folder.path)
    check_output(out)
    # The names are random, so their order is too, and every list and file follows it.
    chosen = choose(session, stage, only_new=only_new)
    trials = dict(sorted({_name(12): each for each in chosen}.items()))
    draft = None
    try:
        draft = Draft(out)
        items: list[Item] = []
        for name, trial in trials.items():
            progress(len(items), len(trials))
            items.append(_item(session, draft, name, trial, skip_damaged))
        index = _index(session, items)
        _write_papers(session, draft, index)
        draft.close()
        # Logged first: a key with no bundle is harmless, and a bundle with no key wastes its grader's day.
        event = _log(session, stage, index, trials)
        draft.publish()
    except OSError as error:
        raise InputError(
            f"{out} was not written ({error.strerror or error}). Free some space, or name another place."
        ) from error
    finally:
        if draft:
            draft.discard()
    progress(len(trials), len(trials))
    warnings = list(_warnings(session, index, event))
    return Exported(event.bundle, stage, len(items), len(draft.hashes), index.simulated, warnings)


def _name(length: int) -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(length))


def _clips(trial: Attempt) -> tuple[StoredClip, ...]:
    return trial.footage.clips if trial.footage else ()


def _scenario(trial: Attempt) -> int:
    assert trial.run
    return trial.run.opened.scenario


def _item(session: Session, draft: Draft, name: str, trial: Attempt, skip_damaged: bool) -> Item:
    views: list[ClipView] = []
    shortest = min(clip.pre_roll for clip in _clips(trial))
    for clip in sorted(_clips(trial), key=lambda clip: clip.camera):
        source, file = session.folder.clips / clip.file, f"clips/{name}-{len(views) + 1}.mp4"
        if not source.is_file() or file_hash(source) != clip.sha256:
            if skip_damaged:
                continue
            raise CheckError(
                f"{source} is missing or has been changed. Restore it from a copy, "
                "or leave it out with --skip-damaged, which is logged."
            )
        if not clip.complete:  # It may still be in fragments, and end in the middle of one.
            whole = draft.scratch / "whole.mp4"
            remux_salted(source, whole, _name(14))
            source = whole
        draft.stream(file, salted(source), source.stat().st_size)
        skip = round(clip.pre_roll - shortest, 2)
        views.append(
            ClipView(
                camera=clip.camera, file=file, skip=skip, fps=frame_rate(source), cut_short=not clip.complete
            )
        )
    task = session.schedule.scenarios[_scenario(trial)].task
    return Item(clip=name, task=task.name, instruction=task.instruction, views=tuple(views))


def _index(session: Session, items: list[Item]) -> BundleIndex:
    asks, simulated = session.plan.rubric.asks, session.state.simulated
    return BundleIndex(
        bundle=f"{'SIMULATED-' if simulated else ''}{_name(16)}",
        simulated=simulated,
        rubric=rubric_stamp(session),
        rubric_version=None if asks.version is None else str(asks.version),
        milestones=asks.milestones,
        failure_modes=tuple(mode.name for mode in asks.failure_modes),
        questions=asks.questions,
        clips=tuple(items),
        task_rubrics={
            task: Asks(
                file=rubric_file(task),
                rubric_version=None if own.asks.version is None else str(own.asks.version),
                milestones=own.asks.milestones,
                failure_modes=tuple(mode.name for mode in own.asks.failure_modes),
                questions=own.asks.questions,
            )
            for task, own in session.plan.task_rubrics.items()
        },
    )


def _rubrics(session: Session) -> dict[str, bytes]:
    return {name: content for name, content in session.plan.files.items() if name not in VERSIONED_FILES}


def _write_papers(session: Session, draft: Draft, index: BundleIndex) -> None:
    for name, content in _rubrics(session).items():
        draft.write(name, content)
    draft.write(SHEET, sheet(index))
    draft.write(PAGE, page(index, session))
    draft.write(INDEX, index.model_dump_json(indent=1).encode() + b"\n")
    draft.write(MANIFEST, "".join(f"{digest}  {name}\n" for name, digest in draft.hashes.items()).encode())


def _log(
    session: Session, stage: GradingStage, index: BundleIndex, trials: dict[str, Attempt]
) -> BundleExported:
    key = Key(bundle=index.bundle, tickets={name: trial.ticket for name, trial in trials.items()})
    with storing_key(session, key) as digest, session.log.locked():
        event = BundleExported(
            bundle=len(session.state.bundles) + 1,
            stage=stage,
            trials=len(trials),
            key=digest,
            scenarios=tuple(sorted(set(map(_scenario, trials.values())))) if stage == "rescore" else (),
            damaged=sum(len(_clips(trials[item.clip])) - len(item.views) for item in index.clips),
            disputed=len(set(disputed(session)) & set(trials.values())) if stage == "check" else None,
            model=found.model if stage == "check" and (found := read_prescores(session)) else None,
        )
        session.record(event)
    return event


def _warnings(session: Session, index: BundleIndex, event: BundleExported) -> Iterator[str]:
    tasks = {f"{item.task}\n{item.instruction}" for item in index.clips}
    words = "\n".join([*(each.decode(errors="replace") for each in _rubrics(session).values()), *tasks])
    names = "|".join(re.escape(policy.name) for policy in session.protocol.policies)
    if re.search(rf"(?<!\w)({names})(?!\w)", words, re.IGNORECASE):
        yield "The rubric or a task's wording contains a policy's name, and the grader will read it."
    if event.stage == "first" and event.trials < _FEW_TRIALS:
        yield "With so few trials, a grader may guess which ones ran together."
    if event.stage == "first" and session.protocol.scoring.grader == "operator":
        yield "The protocol has `grader: operator`: these grades will be compared with the scores, not count."
    if session.state.unblindings and replaces_scores(session.protocol, event.stage):
        yield "The session is unblinded already, so the report will list these grades as a deviation."
    if event.damaged:
        yield f"Clips left out as missing or changed: {event.damaged}. The report lists that as a deviation."
