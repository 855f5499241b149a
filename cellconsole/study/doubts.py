"""The kinds of doubt, and what each does to the gate.

A doubt is anything in a study's record that may make its result unreliable.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, assert_never, get_args

from cellconsole.util.jsonable import NOT_IN_JSON

DoubtKind = Literal[
    "halted",
    "does_not_verify",
    "nothing_to_pass",
    "left_the_study",
    "same_policy",
    "weak_baseline",
    "simulated",
    "task_worse",
    "task_unsettled",
    "riskier",
    "past_limit",
    "not_measured",
    "succeeds_less",
    "events_lost",
    "halt_withdrawn",
    "changed_after_unblinding",
    "task_dropped",
    "reach_changed",
    "not_graded",
    "voids",
    "later_trials_disagree",
    "cells_disagree",
    "stopped_mid_list",
    "start_states_left",
    "task_in_doubt",
    "earlier_tries",
    "not_blind",
    "not_checked",
    "same_weights",
    "weights_changed",
    "amended",
    "corrected",
    "safety_events",
    "values_missing",
    "grading",
    "interruptions",
    "footage",
    "cell_changed",
]
# `fails` can never be accepted. `blocks` withholds a pass until a named person accepts it.
Effect = Literal["fails", "blocks", "caution"]


def effect(kind: DoubtKind) -> Effect:
    """What a kind of doubt does to the gate. There is no default, so a new kind fails the type check."""
    match kind:
        case (
            "halted"
            | "does_not_verify"
            | "nothing_to_pass"
            | "left_the_study"
            | "same_policy"
            | "weak_baseline"
            | "simulated"
            | "weights_changed"
        ):
            return "fails"
        case (
            "task_worse"
            | "task_unsettled"
            | "riskier"
            | "past_limit"
            | "not_measured"
            | "succeeds_less"
            | "events_lost"
            | "halt_withdrawn"
            | "changed_after_unblinding"
            | "task_dropped"
            | "reach_changed"
            | "not_graded"
            | "voids"
            | "later_trials_disagree"
            | "cells_disagree"
            | "stopped_mid_list"
        ):
            return "blocks"
        case (
            "task_in_doubt"
            | "earlier_tries"
            | "start_states_left"
            | "not_blind"
            | "not_checked"
            | "same_weights"
            | "amended"
            | "corrected"
            | "safety_events"
            | "values_missing"
            | "grading"
            | "interruptions"
            | "footage"
            | "cell_changed"
        ):
            return "caution"
        case _:
            assert_never(kind)


DOUBT_KINDS: tuple[DoubtKind, ...] = get_args(DoubtKind)


@dataclass(frozen=True, kw_only=True)
class Doubt:
    """Something in the record that may make the result unreliable. `blocks` stays true once accepted."""

    kind: DoubtKind
    blocks: bool
    accepted: bool = False
    text: str
    policies: list[str]  # The candidates that it bears on. Empty if it bears on all.
    # A digest of the facts behind it. An acceptance names this, and so lapses when the facts change.
    fingerprint: str = field(metadata=NOT_IN_JSON)

    def bears_on(self, candidate: str) -> bool:
        return not self.policies or candidate in self.policies

    @property
    def withholds_a_pass(self) -> bool:
        return self.blocks and not self.accepted


def doubt(kind: DoubtKind, text: str, *facts: object, policies: Sequence[str] = ()) -> Doubt:
    """Make a doubt. `facts` are the counts and log lines behind it, as JSON values.

    An acceptance lapses when the facts change. So keep wording out of them, since a later release may reword
    it.
    """
    fingerprint = hashlib.sha256(json.dumps([kind, list(policies), *facts]).encode()).hexdigest()[:32]
    return Doubt(
        kind=kind,
        blocks=effect(kind) != "caution",
        text=text,
        policies=list(policies),
        fingerprint=fingerprint,
    )
