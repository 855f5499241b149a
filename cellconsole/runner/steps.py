"""The states of an attempt, and what the operator may do in each."""

from enum import StrEnum, auto


class Phase(StrEnum):
    """What the runner is doing."""

    OPENING = auto()
    CONNECTING = auto()  # Checking the devices.
    RECOVERING = auto()  # Making sure that an earlier command is over.
    IDLE = auto()
    RESETTING = auto()
    LOADING = auto()  # Selecting the policy, padded to one common time.
    READY = auto()
    RUNNING = auto()
    SAVING = auto()  # Finishing the clips.
    SCORING = auto()
    ASKING = auto()  # A question on a whole pair.
    STOPPED = auto()  # The study is decided.
    CLOSED = auto()


# The phases that the runner can enter from any other. Which one it enters depends only on the log, so
# resuming after a crash needs no separate code.
RESTING = frozenset(
    {Phase.CONNECTING, Phase.RECOVERING, Phase.SAVING, Phase.SCORING, Phase.ASKING, Phase.STOPPED, Phase.IDLE}
)
MOVING = frozenset({Phase.RESETTING, Phase.RUNNING})

# The only transitions other than to a resting phase or to CLOSED.
ADVANCES = {
    Phase.IDLE: {Phase.RESETTING},  # The reset key, or no key where the reset moves nothing.
    Phase.RESETTING: {Phase.LOADING},
    Phase.LOADING: {Phase.READY},
    Phase.READY: {Phase.RUNNING, Phase.RESETTING},  # The start key, or the reset key again.
}


class Step(StrEnum):
    """What the operator is to do. It follows from the phase, unless a fault, alert or pause comes first."""

    CONNECTING = auto()
    FAULT = auto()  # A device or a stop blocks the way.
    CONFIRM = auto()  # It has cleared, and the operator must say that the cell is safe.
    PAUSED = auto()
    WAIT = auto()  # For a block of a study that several cells run.
    CHANGEOVER = auto()
    RESET = auto()
    RESETTING = auto()
    LOADING = auto()
    MANUAL = auto()  # A driver waits for a step by hand.
    START = auto()
    RUNNING = auto()
    SAVING = auto()
    SCORE = auto()
    ASK = auto()
    STOP = auto()
    CLOSED = auto()


SETTING_SCENE = frozenset(
    {Step.CHANGEOVER, Step.RESET, Step.RESETTING, Step.MANUAL, Step.LOADING, Step.START}
)


class Action(StrEnum):
    """What a key can ask the runner to do."""

    RESET = auto()
    PRACTICE = auto()  # A reset that opens an attempt which never counts.
    START = auto()
    FINISH = auto()  # End the episode, where the operator is the one who does.
    CONFIRM = auto()
    PUT_OFF = auto()  # Leave a block whose policy would not start, and go on with the next.
    PAUSE = auto()
    AUTOPLAY = auto()
    ABORT = auto()
    CLOSE = auto()


# They stop the robot, and work in every step.
STOPS = frozenset({Action.ABORT, Action.CLOSE})

# The steps in which each other action is allowed. In any other step it is dropped, never queued.
ALLOWED = {
    Action.RESET: {Step.RESET, Step.START},
    Action.PRACTICE: {Step.RESET, Step.START},
    Action.START: {Step.START},
    Action.FINISH: {Step.RUNNING},
    Action.CONFIRM: {Step.CONFIRM, Step.CHANGEOVER, Step.MANUAL},
    Action.PUT_OFF: {Step.CONFIRM, Step.RESET},
    Action.PAUSE: {Step.RESET, Step.START, Step.CHANGEOVER, Step.PAUSED, Step.WAIT},
}

_PLAIN = {
    Phase.OPENING: Step.CONNECTING,
    Phase.CONNECTING: Step.CONNECTING,
    Phase.RECOVERING: Step.CONNECTING,
    Phase.IDLE: Step.RESET,
    Phase.RESETTING: Step.RESETTING,
    Phase.LOADING: Step.LOADING,
    Phase.READY: Step.START,
    Phase.RUNNING: Step.RUNNING,
    Phase.SAVING: Step.SAVING,
    Phase.SCORING: Step.SCORE,
    Phase.ASKING: Step.ASK,
    Phase.STOPPED: Step.STOP,
    Phase.CLOSED: Step.CLOSED,
}


def step_of(
    phase: Phase, *, blocked: bool, alert: bool, paused: bool, changeover: bool, manual: bool, waiting: bool
) -> Step:
    if blocked and phase in (Phase.CONNECTING, Phase.RECOVERING, Phase.IDLE, Phase.READY):
        return Step.FAULT
    if phase in (Phase.IDLE, Phase.READY):
        for holds, step in (
            (alert, Step.CONFIRM),
            (paused, Step.PAUSED),
            (waiting, Step.WAIT),
            (changeover, Step.CHANGEOVER),
        ):
            if holds:
                return step
    if manual and phase in (Phase.RESETTING, Phase.LOADING, Phase.RUNNING):
        return Step.MANUAL
    return _PLAIN[phase]
