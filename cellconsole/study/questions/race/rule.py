"""A study's race: `stats.Race`, given each block as it was first scored, and why each candidate left."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from cellconsole.spec.protocol import Protocol
from cellconsole.spec.terms import SafetyKind
from cellconsole.stats import Race
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.race_shapes import RaceExit
from cellconsole.study.tally import limit_reached


class CandidateRace:
    """Feeds blocks to `stats.Race`, and records why each candidate left.

    Policies are indices into the protocol's list. Only `_race` numbers the candidates from 0.
    """

    def __init__(self, protocol: Protocol) -> None:
        assert protocol.race
        self._protocol, self._first = protocol, int(protocol.race.baseline)
        self.candidates = range(self._first, len(protocol.policies))
        self._race = Race(len(self.candidates), protocol.race.trials)
        self.blocks: list[Block] = []
        self.exits: dict[int, RaceExit] = {}
        self._interventions = defaultdict[int, Counter[SafetyKind]](Counter)

    @property
    def running(self) -> list[int]:
        return [self.candidates[entry] for entry in self._race.running]

    @property
    def still_in(self) -> list[int]:
        return [self.candidates[entry] for entry in self._race.still_in]

    @property
    def ranking(self) -> list[int]:
        """The candidates, best first. One that left for any reason but trailing comes last."""
        ranked = (self.candidates[entry] for entry in self._race.ranking)
        return sorted(ranked, key=lambda policy: self.exits.get(policy, "trailed") != "trailed")

    @property
    def pick(self) -> int | None:
        return None if self._race.pick is None else self.candidates[self._race.pick]

    @property
    def trials_left(self) -> int:
        return self._race.trials_left

    def blocks_run(self, policy: int) -> int:
        return self._race.trials[policy - self._first]

    def credit(self, trial: Trial) -> float:
        staged = self._protocol.endpoint == "milestones"
        return trial.progress if staged and trial.progress is not None else float(trial.success)

    def keep_only(self, policies: Collection[int], others: RaceExit) -> None:
        """Go on with only these policies. `others` is the reason that the rest leave."""
        kept = [p for p in policies if p in self.candidates and self.blocks_run(p) == self._race.blocks]
        self.exits |= dict.fromkeys(self.still_in, others)
        self.exits = {policy: why for policy, why in self.exits.items() if policy not in kept}
        self._race.keep_only([policy - self._first for policy in kept])

    def add(self, block: Block) -> None:
        self.blocks.append(block)
        trials, field = first_trials(block), self.still_in
        if not self._race.blocks:
            # The first block's order is drawn from a secret, and every cell of a fleet learns it.
            order = sorted(self.candidates, key=lambda p: trials[p].position if p in trials else len(trials))
            self._race.tie_order = [policy - self._first for policy in order]
        for policy in field:
            self._interventions[policy].update(trials[policy].interventions)
        limits = self._protocol.safety.drop_policy_on
        unsafe = [policy for policy in field if limit_reached(limits, self._interventions[policy])]
        if self.running:
            scores = {policy - self._first: self.credit(trials[policy]) for policy in field}
            self._race.update(scores, [policy - self._first for policy in unsafe])
            for policy in set(field).difference(self.still_in):
                self.exits[policy] = "unsafe" if policy in unsafe else "trailed"

    def rescored(self) -> int:
        """How many trials a correction or a grade has since given another credit, or made void."""
        return sum(
            policy not in block.trials or self.credit(block.trials[policy]) != self.credit(first)
            for block in self.blocks
            for policy, first in first_trials(block).items()
        )

    def would_differ(self) -> bool:
        """Whether the corrected scores would have dropped other candidates, or picked another."""
        then, now = CandidateRace(self._protocol), CandidateRace(self._protocol)
        for block in self.blocks if self.rescored() else ():
            first = dict(first_trials(block))
            for race, trials in ((then, first), (now, first | block.trials)):
                race.keep_only(trials, "would_not_load")
                race.add(replace(block, first_trials=trials))
            if (then.running, then.pick) != (now.running, now.pick):
                return True
        return False


def first_trials(block: Block) -> Mapping[int, Trial]:
    return block.first_trials or block.trials
