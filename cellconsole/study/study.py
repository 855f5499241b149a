"""Every declared question of a protocol, answered block by block.

A study only ever sees complete blocks, so nothing in it depends on the order inside the current one.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from cellconsole.session.events import Verdict
from cellconsole.session.schedule import Schedule
from cellconsole.spec.protocol import Protocol
from cellconsole.study.outcomes import Block
from cellconsole.study.questions.acceptance import AcceptanceRule, ScreenStanding, Standing, screen_standing
from cellconsole.study.questions.canary import CanaryWatch
from cellconsole.study.questions.comparison import PairedComparison
from cellconsole.study.tally import Tally, limit_reached


@dataclass(frozen=True)
class Departure:
    reason: Literal["beaten", "unsafe"]
    after_blocks: int


class Study:
    def __init__(self, protocol: Protocol, schedule: Schedule | None = None) -> None:
        self.protocol = protocol
        self.schedule = schedule or Schedule(protocol)
        self.policies = range(len(protocol.policies))
        self.scenarios = range(len(self.schedule.scenarios))
        self.blocks_done = 0
        self.totals = [Tally() for _ in self.policies]
        self.by_scenario = [[Tally() for _ in self.scenarios] for _ in self.policies]
        self.blocks_in = [0 for _ in self.scenarios]
        self.contests = [PairedComparison(a, b, protocol, self.schedule) for a, b in protocol.compared_pairs]
        self.canary = CanaryWatch(protocol, protocol.canary) if protocol.canary else None
        self.halted = False
        self.departures: dict[int, Departure] = {}
        self.bar = AcceptanceRule(protocol.pass_rule, self.schedule.depth) if protocol.pass_rule else None
        self._standings: list[list[Standing]] = [["open" for _ in self.scenarios] for _ in self.policies]

    def add(self, block: Block) -> None:
        """Blocks come in their turns, which no outcome affects."""
        self.blocks_done += 1
        self.blocks_in[block.scenario] += 1
        for policy, trial in block.trials.items():
            self.totals[policy].add(trial)
            tally = self.by_scenario[policy][block.scenario]
            tally.add(trial)
            if self.bar:
                self._standings[policy][block.scenario] = self.bar.standing(tally)
        for contest in self.contests:
            contest.add(block)
        if self.canary:
            self.canary.add(block)
        self._depart()
        if self.blocks_done == self.protocol.max_blocks:
            for contest in self.contests:
                contest.run_out()

    @property
    def present(self) -> list[int]:
        return [policy for policy in self.policies if policy not in self.departures]

    @property
    def block_size(self) -> int:
        return self.protocol.block_size(len(self.present))

    @property
    def needed(self) -> list[int]:
        """The scenarios that still need blocks.

        None leaves while a comparison is open: dropping one would change what is being compared.
        """
        unfinished = [each for each in self.scenarios if self.blocks_in[each] < self.schedule.depth]
        present = self.present
        if any(contest.open for contest in self.contests):
            return unfinished
        if self.bar:
            return [each for each in unfinished if any(self._standings[p][each] == "open" for p in present)]
        if self.protocol.screen:
            return unfinished if any(self.screen(policy) == "open" for policy in present) else []
        return unfinished if present and not self.contests else []

    @property
    def decision(self) -> Verdict:
        if self.needed:
            return "continue"
        if not self.contests:
            return "complete"
        return (
            "difference" if any(each.winner is not None for each in self.contests) else "no_difference_shown"
        )

    def standing(self, policy: int, scenario: int) -> Standing:
        standing = self._standings[policy][scenario]
        unsafe = policy in self.departures and self.departures[policy].reason == "unsafe"
        if standing in ("pass", "conditional") and (unsafe or self.halted):
            return "withheld"
        ended = policy in self.departures or self.blocks_in[scenario] == self.schedule.depth
        return "incomplete" if standing == "open" and ended else standing

    def standings(self, policy: int) -> Counter[Standing]:
        return Counter(self.standing(policy, each) for each in self.scenarios) if self.bar else Counter()

    def screen(self, policy: int) -> ScreenStanding | None:
        if self.protocol.screen is None:
            return None
        standing = screen_standing(self.protocol.screen, self.totals[policy], self.protocol.max_blocks)
        ended = policy in self.departures or self.blocks_done == self.protocol.max_blocks
        return "incomplete" if standing == "open" and ended else standing

    def _depart(self) -> None:
        limits = self.protocol.safety.drop_policy_on
        if not limits and not self.protocol.drop_beaten:
            return
        for policy in self.present:
            if limit_reached(limits, self.totals[policy].interventions):
                self._leave(policy, "unsafe")
        # Judged together, so that who leaves does not depend on the order of the protocol's list.
        beaten = [
            policy for policy in self.present if self.protocol.drop_beaten and self._dispensable(policy)
        ]
        if self.needed:
            for policy in beaten:
                self._leave(policy, "beaten")

    def _dispensable(self, policy: int) -> bool:
        is_yardstick = policy == 0 and self.protocol.comparisons == "against_baseline"
        if is_yardstick and any(contest.open for contest in self.contests):
            return False
        return any(each.loser == policy for each in self.contests) and not self.standings(policy)["open"]

    def _leave(self, policy: int, reason: Literal["beaten", "unsafe"]) -> None:
        self.departures[policy] = Departure(reason, self.blocks_done)
        for contest in self.contests:
            if policy in (contest.a, contest.b):
                contest.close("policy_left")
