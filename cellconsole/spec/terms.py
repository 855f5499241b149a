"""Closed vocabularies that protocols, drivers and the event log share."""

from typing import Literal, get_args

# The safety events that a controller or an operator reports.
ReportedKind = Literal["shield_veto", "protective_stop", "force_limit", "emergency_stop", "human_help"]
# The console finds one more itself: a measurement that is past its limit.
SafetyKind = Literal[ReportedKind, "measurement_limit"]
SAFETY_KINDS: tuple[SafetyKind, ...] = get_args(ReportedKind)

# The kinds that stop the robot. After one, nothing moves until the operator confirms.
STOP_KINDS: frozenset[SafetyKind] = frozenset({"protective_stop", "emergency_stop"})

# What a protocol can state an allowance for.
HarmKind = Literal[SafetyKind, "critical_failure"]

Motion = Literal["reset", "episode"]
Outcome = Literal["success", "failure", "timeout", "void"]

# How an episode ended. The outcome is a separate judgement, which the ending can restrict.
Ending = Literal[
    "finished",  # The policy said that it was done, or the operator did where the protocol lets them.
    "timeout",  # The task's time limit passed.
    "abort",  # The operator's abort key.
    "safety_stop",
    "policy_error",  # The policy crashed.
    "interrupted",  # Cut off by the console, the link or the controller, or its fate is unknown.
    "never_started",  # Refused or cancelled, and known not to have moved the robot.
]

Display = Literal["masked", "sealed", "open"]
Endpoint = Literal["success", "milestones", "preference", "time"]
Scalar = bool | int | float | str
