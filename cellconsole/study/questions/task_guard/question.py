"""The task guard as a question. It can only withhold a pass, so it adds no false winner."""

from collections.abc import Iterator
from dataclasses import replace

from cellconsole.session.events import Verdict
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import guard_forecast
from cellconsole.study.doubts import Doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast
from cellconsole.study.questions.base import Announcement, Counts, Question, Ranking
from cellconsole.study.questions.task_guard import wording
from cellconsole.study.questions.task_guard.forecast import FROM_RATE, guard_outlook, least_fall
from cellconsole.study.questions.task_guard.rule import SliceWatch, slices_of
from cellconsole.study.shapes import Finding, Results
from cellconsole.study.slice_shapes import GuardedSlice, GuardResult
from cellconsole.util.document import Section, Statement

_BASELINE = 0


class TaskGuard(Question):
    """Tests every candidate for a loss on each slice, which is one task or one condition.

    Once a candidate has passed the other questions, each slice on which it trails gets extra blocks, until
    the slice is flagged, stops trailing, or has spent its budget.
    """

    kind = "task_guard"
    can_pass = False
    has_baseline = True

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self._slices, candidates = list(slices_of(self.schedule)), counts.policies[1:]
        self._alpha = self.protocol.alpha / max(len(self._slices) * len(candidates), 1)
        self._watches = {
            candidate: [SliceWatch(part, self.schedule.planned_depth, self._alpha) for part in self._slices]
            for candidate in candidates
        }
        self._slices_with: dict[int, list[int]] = {scenario: [] for scenario in self.schedule.kept}
        for place, part in enumerate(self._slices):
            for scenario in part.scenarios:
                self._slices_with[scenario].append(place)
        self._may_add_blocks = counts.rule_version >= 2
        self._has_added_blocks = False

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.scenario_count > 1 and bool(protocol.compared_pairs or protocol.no_worse)

    def keeps(self, block: Block) -> bool:
        """Whether this is an extra block that only the guard uses.

        If a correction has reopened another question, the block counts as an ordinary one in its round.
        """
        return super().keeps(block) and not any(block.scenario in other.needed() for other in self._others)

    def add(self, block: Block) -> None:
        extra = block.number in self.counts.owners
        self._has_added_blocks |= extra
        if _BASELINE not in block.trials:
            return
        for candidate in block.trials.keys() - {_BASELINE}:
            watches = [self._watches[candidate][place] for place in self._slices_with[block.scenario]]
            # An extra block counts only for the slices in doubt. One that was run because a task looked bad
            # would bias the test of its condition, and the reverse.
            in_doubt = [watch for watch in watches if extra and watch.rule.in_doubt]
            for watch in in_doubt or watches:
                watch.add(block.trials[_BASELINE], block.trials[candidate], extra=extra)

    def needed(self) -> list[int]:
        return []

    def needed_for_itself(self) -> list[int]:
        wanted = {scenario for watch in self._wanting_blocks() for scenario in watch.part.scenarios}
        return [scenario for scenario in self.counts.unfinished if scenario in wanted] if wanted else []

    def needs_policy(self, policy: int) -> bool:
        """Whether the policy must stay. A beaten baseline does, while a candidate trails it on any slice."""
        candidates = (candidate for candidate in self.counts.present if candidate != _BASELINE)
        watches = (watch for candidate in candidates for watch in self._watches[candidate])
        return policy == _BASELINE and self._may_add_blocks and any(watch.rule.in_doubt for watch in watches)

    def resting(self) -> list[int]:
        """The candidates that sit out the extra blocks, because they have failed another question."""
        if len(self._watches) == 1 or not (self._has_added_blocks or self._wanting_blocks()):
            return []
        favoured = self._favoured()
        return [candidate for candidate in self._watches if favoured and candidate not in favoured]

    @property
    def _others(self) -> list[Question]:
        return [question for question in self.counts.questions if question is not self]

    def _favoured(self) -> list[int]:
        """The candidates that have passed the other questions. Empty while any of those needs blocks."""
        present = self.counts.present
        if not self._may_add_blocks or _BASELINE not in present or any(q.needed() for q in self._others):
            return []
        return [policy for policy in present[1:] if all(other.favours(policy) for other in self._others)]

    def _wanting_blocks(self) -> list[SliceWatch]:
        watches = (watch for candidate in self._favoured() for watch in self._watches[candidate])
        return [watch for watch in watches if watch.rule.in_doubt and self._has_budget(watch)]

    def _has_budget(self, watch: SliceWatch) -> bool:
        return any(self.counts.spent[scenario] < self.schedule.depth for scenario in watch.part.scenarios)

    def announcement(self, decision: Verdict, ranking: Ranking | None) -> Announcement:
        """Says which scenarios need more blocks. It names no policy, so every display can show it."""
        needed = self.needed_for_itself() if decision == "continue" else []
        labels = [self.schedule.scenarios[scenario].label for scenario in needed]
        return Announcement(explanation=wording.more_blocks(labels) if labels else None)

    def fill(self, results: Results) -> Results:
        met = (
            candidate for candidate, watches in self._watches.items() if any(w.table.pairs for w in watches)
        )
        return replace(results, task_guard=[self._result(candidate, results) for candidate in met])

    def _result(self, candidate: int, results: Results) -> GuardResult:
        watches, running = self._watches[candidate], results.decision == "continue" and not self.counts.halted
        could_add = candidate in self._favoured()
        # What would have been found is told for the slice of each kind that had the fewest pairs.
        thinnest = {
            by: min((watch for watch in watches if watch.part.by == by), key=_pooled_pairs)
            for by in dict.fromkeys(part.by for part in self._slices)
        }
        return GuardResult(
            baseline=self.counts.names[_BASELINE],
            candidate=self.counts.names[candidate],
            alpha=self._alpha,
            slices=[self._standing(watch, running=running) for watch in watches],
            finds_fall_to={by: self._least_fall(watch, extra=could_add) for by, watch in thinnest.items()},
        )

    def _standing(self, watch: SliceWatch, *, running: bool) -> GuardedSlice:
        """With no baseline there are no more pairs. That must not spare a candidate those that were due."""
        if _BASELINE in self.counts.present:
            return watch.result(more_to_come=running and self._has_budget(watch))
        owed = self._may_add_blocks and watch.table.pairs < self.schedule.depth * len(watch.part.scenarios)
        return replace(watch.result(more_to_come=False), cut_short=owed and watch.rule.in_doubt)

    def _least_fall(self, watch: SliceWatch, *, extra: bool) -> float | None:
        design = watch.max_pairs, _pooled_pairs(watch), self._alpha
        return least_fall(lambda fall: guard_forecast(FROM_RATE, fall, *design, extra=extra).flagged)

    def verdict(self, results: Results) -> Iterator[Statement]:
        """Nothing. A flag is reported as a doubt, and within the other questions' own verdicts."""
        return iter(())

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        return iter(())

    def doubts(self, results: Results) -> Iterator[Doubt]:
        return wording.guard_doubts(results.task_guard)

    def sections(self, results: Results) -> list[Section]:
        return wording.guard_sections(results.task_guard)

    def method(self) -> tuple[str, str]:
        later = (
            "One on which a candidate trailed by a quarter of its pairs got more blocks, in no pooled figure."
            if self._may_add_blocks
            else "It judged the pairs that were run, and asked for no more."
        )
        return "Task guard", (
            "An exact sequential test for a loss of success on each task and condition, "
            f"at one-sided alpha {self._alpha:.3g} each. {later}"
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        fixed = self.protocol.stopping_rule == "fixed"
        return guard_outlook(self._slices, self.schedule, self._alpha, fixed=fixed)


def _pooled_pairs(watch: SliceWatch) -> int:
    return watch.table.pairs - watch.extra_pairs
