"""The events of a session, format 1. None of them names a policy or depends on the hidden order."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar, dataclass_transform

from pydantic import AwareDatetime, Field

from cellconsole.spec.protocol import MAX_RACED
from cellconsole.spec.terms import Ending, Motion, Outcome, SafetyKind, Scalar

FORMAT = 1

Verdict = Literal["continue", "difference", "no_difference_shown", "complete", "halted"]
BlockQuestion = Literal["preference", "guess"]
RerunReason = Literal["gap", "void_after_results", "policies_changed", "put_off"]
StopReason = Literal["abort", "timeout", "finished", "interrupted"]
ActKind = Literal["amend", "close", "unblind", "accept"]
# A trace with a limit is read at once, as "trace". Every trace is read once its copy has been kept.
MeasuredSource = Literal["episode", "trace", "trace_kept"]
Ticker = Literal["operator", "cell"]
GradingStage = Literal["first", "second", "rescore", "adjudication", "check"]

# The void reasons that the console gives by itself.
INTERRUPTED = "interrupted"
NOT_STARTED = "not_started"

_Kind = TypeVar("_Kind")


@dataclass_transform(frozen_default=True, kw_only_default=True)
def _record(kind: type[_Kind]) -> type[_Kind]:
    """Make a frozen dataclass with slots. Events stay in memory, and pydantic models would take far more."""
    return dataclass(frozen=True, slots=True, kw_only=True)(kind)


@_record
class Score:
    """How an attempt came out, as the operator, the cell's signal or the console judged it."""

    outcome: Outcome
    void_reason: str | None = None
    milestones: int | None = None  # How many were reached. A success reached them all.
    failure_mode: str | None = None
    note: str | None = None
    measured: dict[str, float] | None = None  # The measurements that the operator is asked for.
    past_limit: tuple[str, ...] | None = None  # The names of those that are past their limits.


@_record
class Grade:
    """How a trial came out, as a grader judged it from the clips."""

    ticket: str
    outcome: Literal["success", "failure", "cannot_judge"]
    milestones: int | None = None  # This and the failure mode are given for a failure only.
    failure_mode: str | None = None
    answers: tuple[bool, ...] = ()  # To the rubric's questions, in its order.
    note: str | None = None


@_record
class StoredClip:
    camera: str
    file: str
    sha256: str
    seconds: float
    pre_roll: float
    complete: bool
    still: str | None = None
    still_sha256: str | None = None


@_record
class Event:
    """One line of the log. The log itself sets `n`, the line's number, and `at`, its time."""

    n: int = 0
    at: AwareDatetime = datetime.fromtimestamp(0, UTC)


@_record
class SessionStarted(Event):
    type: Literal["session_started"] = "session_started"
    format: int
    software: str
    rule_version: int
    session: str
    commitment: str  # SHA-256 of the secret.
    frozen: dict[str, str]  # File under `frozen/` to its SHA-256.
    simulated: bool


@_record
class CellChanged(Event):
    """The session went on with another cell file or profile, frozen beside the first."""

    type: Literal["cell_changed"] = "cell_changed"
    frozen: dict[str, str]
    reach: bool = False  # It changes what runs under a policy's name, and a trial had begun.


@_record
class ConsoleOpened(Event):
    type: Literal["console_opened"] = "console_opened"
    software: str
    simulated: bool
    blind: bool
    sampled: bool
    cameras: tuple[str, ...]
    loads_after_start: bool = False  # The start key loads the policy, so its load time can be seen.


@_record
class ConsoleClosed(Event):
    type: Literal["console_closed"] = "console_closed"


@_record
class SignedIn(Event):
    """An operator begins a shift. The note is for passing information between shifts."""

    type: Literal["signed_in"] = "signed_in"
    operator: str
    note: str | None = None


@_record
class Paused(Event):
    type: Literal["paused"] = "paused"
    paused: bool


@_record
class Maintenance(Event):
    type: Literal["maintenance"] = "maintenance"
    note: str


@_record
class Fault(Event):
    type: Literal["fault"] = "fault"
    message: str


@_record
class CameraMoved(Event):
    type: Literal["camera_moved"] = "camera_moved"
    camera: str


@_record
class Confirmed(Event):
    """The operator says that the cell is safe to move again."""

    type: Literal["confirmed"] = "confirmed"


@_record
class UnattendedBegan(Event):
    """A key at the console let a real cell run by itself."""

    type: Literal["unattended_began"] = "unattended_began"


@_record
class UnattendedEnded(Event):
    type: Literal["unattended_ended"] = "unattended_ended"
    cause: str | None = None  # What halted it. None if a person took over, or the study was decided.


@_record
class LoadFailed(Event):
    """While the cell ran unattended, a policy did not load. With an operator there, that is a fault."""

    type: Literal["load_failed"] = "load_failed"
    ticket: str


@_record
class ChangeoverRequested(Event):
    """The site's changeover program is about to be launched. This reaches the disk first."""

    type: Literal["changeover_requested"] = "changeover_requested"
    scenario: int


@_record
class ChangedOver(Event):
    type: Literal["changed_over"] = "changed_over"
    scenario: int


@_record
class BlockOpened(Event):
    """A block, or a rerun of one, begins. It does not say in which order the policies run."""

    type: Literal["block_opened"] = "block_opened"
    block: int
    run: int  # From 0. A later run replaces the earlier one whole.
    rerun: RerunReason | None = None
    scenario: int
    size: Annotated[int, Field(ge=1, le=MAX_RACED)]
    scene: int
    start_state: dict[str, Scalar]
    questions: tuple[BlockQuestion, ...] = ()
    lease: int | None = None  # In a fleet, the number of the lease under which it runs.
    # The kind of question that this block is run for, such as the race. None if it counts for all questions.
    owner: str | None = None
    # True in a race. The rule then uses the block as it was first scored, and no later correction reopens it.
    stands: bool = False


@_record
class AttemptOpened(Event):
    type: Literal["attempt_opened"] = "attempt_opened"
    ticket: str
    block: int | None = None  # None for practice.
    position: int = 0
    warm_up: int | None = None  # The round of warm-ups that this practice belongs to, from 0.
    seal: str  # Binds the ticket to the policy that the drivers were given; only the secret opens it.


@_record
class MotionRequested(Event):
    """A reset or start command is about to be sent. This reaches the disk first."""

    type: Literal["motion_requested"] = "motion_requested"
    ticket: str
    motion: Motion
    receipt: dict[str, int]
    counters: dict[SafetyKind, int] | None = None
    epoch: int = 0
    waited: float | None = None  # Of an episode: for how many seconds the cell had been ready for its key.


@_record
class ResetEnded(Event):
    type: Literal["reset_ended"] = "reset_ended"
    ticket: str


@_record
class StopRequested(Event):
    type: Literal["stop_requested"] = "stop_requested"
    ticket: str
    reason: StopReason


@_record
class EpisodeEnded(Event):
    type: Literal["episode_ended"] = "episode_ended"
    ticket: str
    ending: Ending
    seconds: float | None = None  # Unknown where the console did not see the end.
    signal: bool | None = None
    maybe_loading: bool | None = None  # Its program failed, perhaps before it had moved the robot.
    too_slow: bool | None = None  # It took longer than the task's `max_seconds`.


@_record
class LoadOverran(Event):
    """A policy took longer to load than the time that every load is padded to, so that time is raised."""

    type: Literal["load_overran"] = "load_overran"
    ticket: str
    declared: float  # The cell file's `load_time`. Where it has none, the time that the console measured.
    raised: float


@_record
class BlockPutOff(Event):
    """One of the block's policies would not start. The block is run again later, whole."""

    type: Literal["block_put_off"] = "block_put_off"
    block: int
    ticket: str | None = None  # The attempt whose policy it was.


@_record
class ClipsStored(Event):
    type: Literal["clips_stored"] = "clips_stored"
    ticket: str
    clips: tuple[StoredClip, ...]
    missing: tuple[str, ...] = ()


@_record
class AttachmentsSealed(Event):
    """An attempt's attachments are in the record.

    It is logged even if there were none. See `attachments.py`.
    """

    type: Literal["attachments_sealed"] = "attachments_sealed"
    ticket: str
    seal: str  # A keyed hash of their manifest, which only the secret can check.


@_record
class MilestoneTicked(Event):
    type: Literal["milestone_ticked"] = "milestone_ticked"
    ticket: str
    milestone: int  # Its place in the rubric, from 1.
    by: Ticker
    seconds: float  # From the start command, like a safety event's time.
    after_start: float  # From when the robot began, like the episode's length.


@_record
class MilestoneTakenBack(Event):
    type: Literal["milestone_taken_back"] = "milestone_taken_back"
    ticket: str
    milestone: int


@_record
class SafetyLogged(Event):
    type: Literal["safety"] = "safety"
    ticket: str | None = None  # None between episodes.
    kind: SafetyKind
    source: Literal["controller", "operator"]
    count: int = 1  # -1 takes back a mis-keyed one.
    seconds: float | None = None  # From the start command; add a clip's pre-roll for the time in it.
    reason: str | None = None  # Given when it is entered or taken back afterwards.


@_record
class Measured(Event):
    """An attempt's measurements from one source were stored in `sealed/`. See `measured.py`."""

    type: Literal["measured"] = "measured"
    ticket: str
    source: MeasuredSource
    sha256: str | None = None  # Of their file. None if it could not be written, so that they are missing.
    past_limit: tuple[str, ...] = ()  # Each is a safety event of the attempt.


@_record
class Scored(Event):
    type: Literal["scored"] = "scored"
    ticket: str
    score: Score
    by: Literal["operator", "signal", "console"]


@_record
class Corrected(Event):
    type: Literal["corrected"] = "corrected"
    ticket: str
    score: Score
    reason: str


@_record
class Answered(Event):
    """Which trial of a pair was preferred, or is guessed to be the baseline's. None is neither."""

    type: Literal["answered"] = "answered"
    block: int
    question: BlockQuestion
    position: int | None = None
    reason: str | None = None  # Given when it replaces an earlier answer.


@_record
class RosterChanged(Event):
    """The policies that are now out of the session, each as a token that only the secret opens."""

    type: Literal["roster_changed"] = "roster_changed"
    absent: tuple[str, ...]


@_record
class Decided(Event):
    """The study's decision changed. This only records what was shown: results always replay the rules."""

    type: Literal["decided"] = "decided"
    decision: Verdict


@_record
class Unblinded(Event):
    type: Literal["unblinded"] = "unblinded"
    by: str
    reason: str


@_record
class BundleExported(Event):
    """A bundle of clips was written for a grader. Only its key in `sealed/` says which trials it holds."""

    type: Literal["bundle_exported"] = "bundle_exported"
    bundle: int  # From 1.
    stage: GradingStage
    trials: int
    key: str  # SHA-256 of the key.
    scenarios: tuple[int, ...] = ()  # Those that it has scored again.
    damaged: int = 0  # Clips left out, because they were lost or changed.
    disputed: int | None = None  # In a check: the trials whose scores a model disputed.
    model: str | None = None


@_record
class Graded(Event):
    """The grades from one imported file, sorted by ticket.

    One event, so they are stored all or not at all.
    """

    type: Literal["graded"] = "graded"
    bundle: int
    grader: str
    grades: tuple[Grade, ...]
    # `counts` and `excused` repeat the protocol, so that the state can be computed from the events alone.
    counts: bool  # Whether the grades replace the operator's scores.
    excused: tuple[str, ...] = ()  # The protocol's `operator_judges`.
    reason: str | None = None  # Given when it replaces earlier grades.


@_record
class Recovered(Event):
    """Someone chose to go on with a log that had lost its last events, or whose last line was damaged."""

    type: Literal["recovered"] = "recovered"
    by: str
    reason: str
    signs: tuple[str, ...]  # What was found, in words.
    behind: bool  # Whether events that had been acknowledged are known to be lost.
    tickets: tuple[str, ...] = ()  # Those of the lost attempts that left a file.
    files: dict[str, str]  # What the lost events left, by its path in the folder, to its SHA-256.
    salt: str  # Random. Later tickets and orders are drawn with it, so they repeat no lost one.
    lost_head: str | None = None  # The hash in `status.json`, if the log lacked it.


@_record
class Amended(Event):
    """A new version of the protocol was frozen. What differs follows from the two files."""

    type: Literal["amended"] = "amended"
    by: str
    reason: str
    frozen: dict[str, str]
    reach: bool  # Whether it changes how a policy is reached.


@_record
class StudyClosed(Event):
    """Someone ended the study before its rules did."""

    type: Literal["study_closed"] = "study_closed"
    by: str
    reason: str


@_record
class DoubtsAccepted(Event):
    """Someone accepted doubts that blocked the gate. It lapses if the facts behind them change."""

    type: Literal["doubts_accepted"] = "doubts_accepted"
    by: str
    reason: str
    kinds: tuple[str, ...]
    fingerprints: tuple[str, ...]  # Of each doubt's facts.


@_record
class JoinedFleet(Event):
    """The session is one cell's part of a study that several run. It follows the first event."""

    type: Literal["joined_fleet"] = "joined_fleet"
    study: str
    study_id: str
    cell: str
    lease_seconds: float
    rule_version: int = 1  # The study's.


@_record
class FleetAct(Event):
    """A fleet's study was amended, closed or unblinded, or its doubts were accepted.

    `done_at` and the counts describe the whole study at that time, not this cell.
    """

    type: Literal["fleet_act"] = "fleet_act"
    act: ActKind
    by: str
    reason: str
    done_at: AwareDatetime
    trials: int
    blocks: int
    decision: Verdict
    # Of an unblinding: the line of each cell's last reported score. Any later score counts as after it.
    reported: dict[str, int] | None = None
    kinds: tuple[str, ...] = ()  # These two are an acceptance's, as in `doubts_accepted`.
    fingerprints: tuple[str, ...] = ()


# Written out, since mypy cannot check a match against a computed union. A test fails if an event is missing.
AnyEvent = Annotated[
    SessionStarted
    | CellChanged
    | ConsoleOpened
    | ConsoleClosed
    | SignedIn
    | Paused
    | Maintenance
    | Fault
    | CameraMoved
    | Confirmed
    | UnattendedBegan
    | UnattendedEnded
    | LoadFailed
    | ChangeoverRequested
    | ChangedOver
    | BlockOpened
    | AttemptOpened
    | MotionRequested
    | ResetEnded
    | StopRequested
    | EpisodeEnded
    | LoadOverran
    | BlockPutOff
    | ClipsStored
    | AttachmentsSealed
    | MilestoneTicked
    | MilestoneTakenBack
    | SafetyLogged
    | Measured
    | Scored
    | Corrected
    | Answered
    | RosterChanged
    | Decided
    | Unblinded
    | BundleExported
    | Graded
    | Recovered
    | Amended
    | StudyClosed
    | DoubtsAccepted
    | JoinedFleet
    | FleetAct,
    Field(discriminator="type"),
]

# What a fleet's cell may still log after the study has given its answer.
WINDING_UP = (
    AttachmentsSealed,
    ConsoleOpened,
    ConsoleClosed,
    UnattendedEnded,
    Decided,
    RosterChanged,
    FleetAct,
    StudyClosed,
    Unblinded,
    DoubtsAccepted,
)
