"""Suggesting an outcome for each clip. A model is given clips and tasks, and never a policy."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cellconsole.grading.prescore.fitting import held_out_chances
from cellconsole.grading.prescore.program import answers
from cellconsole.grading.prescore.stored import HeldOut, Prescores, Suggestion, judged_by_sight
from cellconsole.session.store import Session
from cellconsole.stats import cohen_kappa, fisher_exact, wilson
from cellconsole.study.shapes import BEYOND_CHANCE
from cellconsole.study.tally import PairTable
from cellconsole.study.wording import figures
from cellconsole.util.errors import CheckError, InputError

FEWEST, FEWEST_OF_EACH = 20, 5


class Describer(Protocol):
    identity: str

    def describe(self, clip: Path) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Example:
    session: str
    ticket: str
    block: int
    task: str
    instruction: str
    clips: dict[str, Path]  # By camera.
    success: bool


def examples(session: Session) -> Iterator[Example]:
    for trial in judged_by_sight(session):
        assert trial.run and trial.footage
        task = session.schedule.scenarios[trial.scenario].task
        clips = {
            clip.camera: session.folder.clips / clip.file for clip in trial.footage.clips if clip.complete
        }
        yield Example(
            session.started.session,
            trial.ticket,
            trial.run.opened.block,
            task.name,
            task.instruction,
            clips,
            trial.success,
        )


def by_fitting(
    session: Session, earlier: Sequence[Session], model: Describer, progress: Callable[[int, int], None]
) -> Prescores:
    """One fit for each task, on the cameras that this session has."""
    own = _required(session)
    others = {
        each.started.session: each for each in earlier if each.started.session != session.started.session
    }
    known = [*own, *(example for each in others.values() for example in examples(each))]
    cameras = sorted({camera for each in own for camera in each.clips})
    usable = [
        each for each in known if each.task in {e.task for e in own} and each.clips.keys() >= set(cameras)
    ]
    described: dict[str, list[tuple[Example, NDArray[np.float32]]]] = {each.task: [] for each in own}
    for done, each in enumerate(usable):
        progress(done, len(usable))
        try:
            described[each.task].append(
                (each, np.concatenate([model.describe(each.clips[c]) for c in cameras]))
            )
        except OSError as error:
            raise CheckError(f"{error}. Restore it from a copy.") from error
    chances: list[tuple[Example, float]] = []
    for pairs in filter(None, described.values()):
        listed = [each for each, _ in pairs]
        blocks = [(each.session, each.block) for each in listed]
        found = held_out_chances(
            np.stack([features for _, features in pairs]), [e.success for e in listed], blocks
        )
        chances += zip(listed, found.tolist(), strict=True)
    return _suggested(session, model.identity, chances).model_copy(update={"learned_from": list(others)})


def by_command(session: Session, command: Sequence[str], timeout: float | None = None) -> Prescores:
    """The program reads one JSON line for each trial, and prints one chance of success on each line."""
    own = sorted(_required(session), key=lambda example: example.ticket)
    questions = [
        json.dumps(
            {
                "task": example.task,
                "instruction": example.instruction,
                "clips": {camera: str(path.absolute()) for camera, path in example.clips.items()},
            }
        )
        for example in own
    ]
    printed = answers(command, questions, session.folder.sealed / "prescore.log", timeout)
    try:
        chances = list(zip(own, map(float, printed), strict=True))
    except ValueError:
        chances = []
    if not chances or not all(0 <= chance <= 1 for _, chance in chances):
        raise CheckError(
            f"The command must print {len(own):,} lines, each with one chance of success from 0 to 1."
        )
    return _suggested(session, f"the command {Path(command[0]).name}", chances)


def _required(session: Session) -> list[Example]:
    if not (own := list(examples(session))):
        raise InputError("No complete block has a whole clip, so there is nothing to look at.")
    return own


def _suggested(session: Session, model: str, chances: list[tuple[Example, float]]) -> Prescores:
    tasks = dict.fromkeys(each.task for each, _ in chances)
    agreement = {
        task: _held_out(task, [(e.success, p >= 0.5) for e, p in chances if e.task == task]) for task in tasks
    }
    suggestions = {
        each.ticket: Suggestion(
            outcome="success" if chance >= 0.5 else "failure", confidence=round(max(chance, 1 - chance), 3)
        )
        for each, chance in chances
        if each.session == session.started.session and not agreement[each.task].declined
    }
    return Prescores(model=model, tasks=list(agreement.values()), suggestions=suggestions)


def _held_out(task: str, pairs: list[tuple[bool, bool]]) -> HeldOut:
    table = PairTable.of(pairs)
    successes, agreed = table.both + table.only_a, table.both + table.neither
    kappa, declined = cohen_kappa([table.counts[:2], table.counts[2:]]), None
    if table.pairs < FEWEST or min(successes, table.pairs - successes) < FEWEST_OF_EACH:
        declined = f"it needs {FEWEST} scored trials, with {FEWEST_OF_EACH} successes and as many failures"
    elif (kappa or 0) <= 0 or fisher_exact(
        table.both, successes, table.only_b, table.pairs - successes
    ) > BEYOND_CHANCE:
        declined = "it does no better than chance"
    return HeldOut(
        task=task,
        agreed=agreed,
        trials=table.pairs,
        wilson=wilson(agreed, table.pairs),
        kappa=kappa,
        declined=declined,
    )


def prescore_lines(found: Prescores) -> Iterator[str]:
    yield f"Model-labelled by {found.model}. Its suggestions change no verdict, and graders do not see them."
    for each in found.tasks:
        kappa = "undefined" if each.kappa is None else f"{each.kappa:.2f}"
        share = (
            f"{each.agreed:,} of {each.trials:,} (95% interval {figures.span(each.wilson)}), kappa {kappa}"
        )
        yield f"{each.task}: held out, it agrees with people in {share}."
        if each.declined:
            yield f"  It suggests nothing here: {each.declined}."
