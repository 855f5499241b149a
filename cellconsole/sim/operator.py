"""A simulated operator, who scores by the simulated cell's own signal."""

import random
from collections.abc import Callable
from dataclasses import replace

from cellconsole.runner.commands import Answer, OperatorCommand, Press, ScoreTrial
from cellconsole.runner.steps import Action, Step
from cellconsole.runner.view import Asked, View
from cellconsole.session.events import Score
from cellconsole.spec.plan import Plan

_KEYS = {
    Step.RESET: Action.RESET,
    Step.START: Action.START,
    Step.CONFIRM: Action.CONFIRM,
    Step.CHANGEOVER: Action.CONFIRM,
    Step.MANUAL: Action.CONFIRM,
    Step.PAUSED: Action.PAUSE,
}


class SimOperator:
    confirms = True

    def __init__(
        self, plan: Plan, delay: float, sees: Callable[[str], dict[str, float]] = lambda ticket: {}
    ) -> None:
        """`sees` gives the measurements of the attempt with that ticket."""
        self._plan, self._delay, self._sees = plan, delay, sees

    def act(self, view: View, waited: float) -> OperatorCommand | None:
        if waited < self._delay * (5 if view.step in (Step.CONFIRM, Step.CHANGEOVER) else 1):
            return None
        if view.step in _KEYS:
            return Press(_KEYS[view.step])
        if view.step is Step.SCORE and view.card:
            ticket = view.card.ticket
            score = replace(self._score(view, random.Random(ticket)), measured=self._sees(ticket))
            return ScoreTrial(ticket, score, by_signal=True)
        return self._answer(view, view.asked) if view.step is Step.ASK and view.asked else None

    def _score(self, view: View, draw: random.Random) -> Score:
        if view.signal and "success" in view.outcomes:
            return Score(outcome="success")
        asks = self._plan.rubric_of(view.card.task if view.card else "").asks
        milestones, modes = asks.milestones, asks.failure_modes
        return Score(
            outcome="failure",
            milestones=draw.randrange(len(milestones)) if milestones else None,
            failure_mode=draw.choice(modes).name if modes else None,
        )

    def _answer(self, view: View, asked: Asked) -> Answer:
        won = {entry.ticket: entry.score.outcome == "success" for entry in view.recent}
        first, second = (won.get(ticket, False) for ticket in asked.tickets)
        if asked.question == "preference":
            return Answer(asked.block, asked.question, None if first == second else int(second))
        return Answer(asked.block, asked.question, random.Random(asked.tickets[0]).randrange(2))
