"""What the runner shows a front end. All of it is safe for the operator to see."""

import typing
from dataclasses import dataclass
from pathlib import Path

from cellconsole.runner.commands import OperatorCommand
from cellconsole.runner.scene import Scene
from cellconsole.runner.steps import MOVING, SETTING_SCENE, Phase, Step
from cellconsole.session.events import BlockQuestion, SafetyLogged, Score
from cellconsole.session.status import Status
from cellconsole.spec.terms import Ending, Outcome, SafetyKind


@dataclass(frozen=True)
class Card:
    """The attempt that is next, or under way."""

    ticket: str
    task: str
    instruction: str
    condition: str
    scene: Scene
    time_limit: float
    block: int | None  # None in practice.
    position: int
    size: int
    rerun: bool
    policy: str | None  # Only where the display is open.
    match: Path | None  # The first frame of this block's first attempt, to set the scene by.
    photo: Path | None = None  # The protocol's picture of the task or the start state.
    photo_is_exact: bool = False  # It shows this very start state, so the scene can be set by it.
    warm_up: bool = False
    props: tuple[str, ...] = ()  # What to fetch for the task.
    milestones_reached: int = 0  # As ticked during its episode.
    next_milestone: str | None = None
    clips: tuple[Path, ...] = ()  # Of its episode, once they are saved.


@dataclass(frozen=True)
class HistoryEntry:
    """A scored attempt."""

    ticket: str
    block: int | None
    position: int
    task: str
    scenario: str
    score: Score
    reached: str | None  # A failure's last milestone.
    ending: Ending | None
    seconds: float | None
    interventions: dict[SafetyKind, int]
    void_reasons: tuple[str, ...]
    corrected: bool
    outcomes: tuple[Outcome, ...]  # What it may be corrected to.
    clips: tuple[Path, ...]
    preferred: int | None = None  # In its pair: 0 for the first trial, 1 for the second, 2 for neither.


@dataclass(frozen=True)
class Asked:
    """A question about a pair that the operator must answer: a preference, or a guess at the baseline."""

    block: int
    question: BlockQuestion
    tickets: tuple[str, ...]


@dataclass(frozen=True)
class View:
    """Everything that the console shows at one moment."""

    phase: Phase
    step: Step
    status: Status
    card: Card | None
    recent: tuple[HistoryEntry, ...]  # Newest first.
    blockers: tuple[str, ...]
    alert: str | None  # Stays until the operator confirms.
    notice: str | None  # The answer to the last command.
    manual: str | None
    asked: Asked | None
    outcomes: tuple[Outcome, ...]  # What the attempt may be scored as, right now.
    ending: Ending | None
    signal: bool | None  # For an automatic operator. A person must not be shown it before scoring.
    why_a_person_scores: str | None  # While unattended: why that signal cannot score this episode.
    interventions: dict[SafetyKind, int]
    running_since: float | None  # On the monotonic clock.
    seconds: float | None
    too_slow: bool
    unseen: bool  # The episode ended while no console ran.
    can_stop: bool
    automatic_reset: bool  # The reset follows the score, so a score key moves the robot.
    timing_loads: bool  # This trial's load begins by timing that of every policy.
    autoplay: bool | None  # None where the console cannot run by itself.
    waiting: str | None  # What this cell of a fleet is waiting for.
    needs_person: bool  # Unattended running waits for a key, and goes on after it.
    may_put_off: bool
    void_reasons: tuple[str, ...]  # For the attempt that is being scored.
    took_intervention: bool  # The last command logged one, between episodes or after one.
    keyed: SafetyLogged | None  # The last intervention that the operator logged, which may be taken back.
    mid_block: bool
    handover: str | None
    named: tuple[str, ...] | None  # The results by name, once unblinded here.
    reset_by_hand: bool = False  # Nothing moves before the start, so each trial is loaded without a key.
    load_may_move: bool = False  # The operator must stand clear while a policy loads.
    halt: str | None = None  # Why unattended running halted, until someone moves the robot.
    # The key for unattended running would complete this step, and let the cell run by itself.
    offers_unattended: bool = False
    changes_over: bool = False  # The reset key runs the site's changeover program, or that is running.
    changeover_due: bool = False  # A person must change the cell over, once any alert is confirmed.

    @property
    def moving(self) -> bool:
        return self.phase in MOVING

    @property
    def setting_scene(self) -> bool:
        return self.step in SETTING_SCENE and self.phase is not Phase.RUNNING

    @property
    def resetting_by_hand(self) -> bool:
        """Whether the reset, or the load after it, waits for a step by hand. The robot is then at rest."""
        return self.step is Step.MANUAL and self.phase is not Phase.RUNNING

    @property
    def digits_log(self) -> bool:
        """Whether a digit key logs an intervention: while the robot moves, and until the score."""
        return (self.moving and not self.resetting_by_hand) or self.step in (Step.SAVING, Step.SCORE)


class Console(typing.Protocol):
    """The runner, as a front end sees it. Safe to use from any thread."""

    @property
    def view(self) -> View | None: ...

    @property
    def finished(self) -> bool: ...

    def send(self, command: OperatorCommand) -> None: ...

    def history(self, search: str = "") -> list[HistoryEntry]: ...


class AutoOperator(typing.Protocol):
    """Presses the keys in place of a person."""

    @property
    def confirms(self) -> bool:
        """Whether it goes on after a safety event or a fault. Only a simulated operator may."""

    def act(self, view: View, waited: float) -> OperatorCommand | None: ...
