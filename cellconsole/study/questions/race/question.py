"""The question of which candidate to confirm: a race of them all, within a budget of its own."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from cellconsole.session.schedule import Place
from cellconsole.session.status import Stage
from cellconsole.spec.protocol import Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.study.doubts import Doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast
from cellconsole.study.questions.base import Counts
from cellconsole.study.questions.race import wording
from cellconsole.study.questions.race.figures import race_doubts, race_result
from cellconsole.study.questions.race.forecast import race_forecast
from cellconsole.study.questions.race.rule import CandidateRace, first_trials
from cellconsole.study.questions.selection import Selection
from cellconsole.study.shapes import Finding, Results
from cellconsole.study.tally import limit_reached
from cellconsole.util.document import Section, Statement


class RaceQuestion(Selection):
    """Runs the race. It picks a candidate without claiming that it is the best.

    The other questions are then asked of the pick and the baseline.
    """

    kind = "race"

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.race
        self._settings, self._race = self.protocol.race, CandidateRace(self.protocol)
        self._blocks_in = Counter[int]()
        # By policy, corrections included.
        self._interventions = defaultdict[int, Counter[SafetyKind]](Counter)

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.race is not None

    def follow(self, block: Block) -> None:
        ran = first_trials(block)
        if not self.keeps(block):
            if self._race.pick not in ran:
                self._race.keep_only(ran, "trailed")
            return
        self._race.keep_only({*ran, *self._race.still_in} - (self._unsafe() - ran.keys()), "unsafe")
        self._race.keep_only(ran, "would_not_load")

    def add(self, block: Block) -> None:
        if self.keeps(block):
            self._race.add(block)
            self._blocks_in[block.scenario] += 1
            for policy, trial in block.trials.items():
                self._interventions[policy].update(trial.interventions)

    def settle(self) -> None:
        if self._race.running:
            self._race.keep_only(set(self._race.still_in) - self.counts.departures.keys(), "withdrawn")

    def _unsafe(self) -> set[int]:
        """The policies that have reached their safety limit, counting interventions that were logged late."""
        limits = self.protocol.safety.drop_policy_on
        return {policy for policy, seen in self._interventions.items() if limit_reached(limits, seen)}

    def _next_field(self) -> set[int]:
        return set(self._race.running) - self._unsafe()

    def next_place(self) -> Place | None:
        """The race's next block. It visits each scenario once, in shuffled order, and then shuffles again.

        Its start states are numbered after those that the confirmation will use.
        """
        if not self._next_field():
            return None
        schedule, done = self.schedule, self._race.blocks
        usable = [at for at in schedule.kept if not schedule.scenarios[at].task.deferred] or schedule.kept
        lap, place = divmod(len(done), len(usable))
        scenario = sorted(
            usable, key=lambda at: hashlib.sha256(f"{schedule.shuffle}/{lap}/{at}".encode()).digest()
        )[place]
        return (
            done[-1].number + 1 if done else 1,
            scenario,
            schedule.planned_depth + self._blocks_in[scenario],
        )

    def resting(self) -> Collection[int]:
        return () if self.chosen() else set(range(len(self.protocol.policies))) - self._next_field()

    def chosen(self) -> list[int] | None:
        if (pick := self._race.pick) is None:
            return None
        return [0, pick] if self._settings.baseline else [pick]

    def favourite(self) -> str:
        return self.protocol.policies[self._race.ranking[0]].name

    def trials_owed(self) -> int:
        return self._race.trials_left + self.protocol.confirming_blocks * self._settings.finalists

    def stage(self, trials_owed: int) -> Stage:
        confirming = self.protocol.confirming_blocks * self._settings.finalists
        racing = bool(self._next_field())
        return Stage(
            name="race" if racing else "confirmation",
            still_in=len(self._next_field()) if racing else int(self._race.pick is not None),
            candidates=len(self._race.candidates),
            trials_left=max(trials_owed - confirming, 0) if racing else trials_owed,
        )

    def fill(self, results: Results) -> Results:
        return replace(results, race=race_result(self._race, self.protocol, ended=not self._next_field()))

    def verdict(self, results: Results) -> Iterator[Statement]:
        assert results.race
        return wording.race_verdict(results.race, confirmed=bool(self.protocol.confirming_blocks))

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        assert results.race
        picked = candidate == results.race.pick
        if candidate != self.favourite():
            return
        yield Finding(
            question=self.kind,
            subject=f"among {len(self._race.candidates)} candidates",
            standing="picked" if picked else "no_pick",
            passed=picked,
            reason=str(wording.race_claim(results.race)),
        )

    def doubts(self, results: Results) -> Iterator[Doubt]:
        return race_doubts(self._race, self.protocol, results)

    def sections(self, results: Results) -> list[Section]:
        assert results.race
        return [wording.race_section(results.race)]

    def method(self) -> tuple[str, str]:
        return "Race", (
            f"{len(self._race.candidates)} candidates shared at most {self._settings.trials:,} trials, in "
            "blocks of all that were still in. One left when it trailed the leader by more than it was "
            "likely to make up. The race claims no significance, and its trials enter no other question."
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        return race_forecast(self.protocol, minutes_per_trial)
