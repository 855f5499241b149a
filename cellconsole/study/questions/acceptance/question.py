"""The question of acceptance: a pass rule for every policy and scenario."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from cellconsole.session.status import Course, Gauge
from cellconsole.spec.protocol import PassRule, Protocol
from cellconsole.study.doubts import Doubt, doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast
from cellconsole.study.questions.acceptance.forecast import forecast_acceptance
from cellconsole.study.questions.acceptance.rule import (
    AcceptanceRule,
    AcceptanceStanding,
    EarlyAcceptanceRule,
)
from cellconsole.study.questions.acceptance.wording import (
    acceptance_claim,
    acceptance_section,
    fell_after_passing,
    scenarios_by_standing,
    standing_entry,
)
from cellconsole.study.questions.base import Counts, PanelPart, Question, Ranking
from cellconsole.study.questions.course import sampled
from cellconsole.study.shapes import Acceptance, Finding, Qualification, Results
from cellconsole.study.wording import figures
from cellconsole.util.document import Paragraph, Part, Section, Statement, Table


class AcceptanceQuestion(Question):
    """Tests whether each policy's success rate is above the threshold in each scenario."""

    kind = "acceptance"
    can_pass = True
    has_baseline = False

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        assert self.protocol.pass_rule
        common = self._common = self.protocol.pass_rule
        own = [
            common.model_copy(update={"threshold": each.task.threshold or common.threshold})
            for each in self.schedule.scenarios
        ]
        self.rules = [[self._rule(rule, at) for at, rule in enumerate(own)] for _ in counts.policies]
        self._standings: list[list[AcceptanceStanding]] = [["open" for _ in own] for _ in counts.policies]
        self._failures = [[[0] for _ in own] for _ in counts.policies]  # Their number after each trial.

    def _rule(self, rule: PassRule, scenario: int) -> AcceptanceRule:
        if not rule.early:
            return AcceptanceRule(rule, self.schedule.depth)
        in_order = self.schedule.scenarios[scenario].task.order == "listed"
        pass_length = len(self.schedule.states_in_a_pass(scenario)) if in_order else 1
        return EarlyAcceptanceRule(rule, self.schedule.depth, pass_length)

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.pass_rule is not None

    def add(self, block: Block) -> None:
        for policy, trial in block.trials.items():
            rule = self.rules[policy][block.scenario]
            rule.add(trial)
            failures = self._failures[policy][block.scenario]
            failures.append(failures[-1] + (not trial.success))
            self._standings[policy][block.scenario] = rule.standing(
                self.counts.by_scenario[policy][block.scenario]
            )

    def needed(self) -> list[int]:
        present = self.counts.present
        return [
            each
            for each in self.counts.unfinished
            if any(self._standings[p][each] == "open" for p in present)
        ]

    def needs_policy(self, policy: int) -> bool:
        return bool(self.standings(policy)["open"])

    def standing(self, policy: int, scenario: int) -> AcceptanceStanding:
        standing, left = self._standings[policy][scenario], self.counts.departures.get(policy)
        if standing in ("pass", "conditional") and ((left and left.kind == "unsafe") or self.counts.halted):
            return "withheld"
        ended = (
            left
            or self.counts.blocks_in[scenario] == self.schedule.depth
            or scenario not in self.schedule.kept
        )
        return "incomplete" if standing == "open" and ended else standing

    def standings(self, policy: int) -> Counter[str]:
        return Counter(self.standing(policy, each) for each in self.schedule.kept)

    def favours(self, policy: int) -> bool:
        """A conditional pass counts, since it ships once its voids are accepted."""
        return self.standings(policy).keys() <= {"pass", "conditional"}

    def panel(self, ranking: Ranking) -> PanelPart:
        gauges = []
        for policy, label in ranking.labels.items():
            tallies, standings = self.counts.by_scenario[policy], self.standings(policy)
            owed = [each for each in self.schedule.kept if self.standing(policy, each) == "open"]
            if owed and not (standings["fail"] or standings["cannot_pass"]):
                away = sum(self.rules[policy][each].away(tallies[each]) for each in owed)
                done = self.counts.totals[policy].trials
                gauges.append(Gauge(label=f"Pass, {label}", done=done, away=away, unit="trial"))
        courses = [
            course for policy, label in ranking.labels.items() if (course := self._course(policy, label))
        ]
        if not ranking.named:
            gauges.sort(key=lambda gauge: (gauge["label"], gauge["away"]))
            courses.sort(key=lambda course: (course["path"][-1][1], str(course)))
        return PanelPart(gauges=gauges, courses=courses)

    def _course(self, policy: int, label: str) -> Course | None:
        """A chart of the policy's failures so far, in the scenario where it is closest to failing."""
        rules, failures = self.rules[policy], self._failures[policy]
        begun = [scenario for scenario in self.schedule.kept if len(failures[scenario]) > 1]
        if not begun:
            return None
        worst = min(begun, key=lambda scenario: len(rules[scenario].passes_at) - failures[scenario][-1])
        rule, passes_at, trials = rules[worst], rules[worst].passes_at, len(failures[worst]) - 1
        is_open = self.standing(policy, worst) == "open"
        away = rule.away(self.counts.by_scenario[policy][worst]) if is_open else 0
        where = f" in {self.schedule.scenarios[worst].label}" if len(self.schedule.kept) > 1 else ""
        passes = (
            [(float(passes_at[int(n)]), n) for n, _ in sampled(len(passes_at) - 1, float)]
            if passes_at
            else []
        )
        return Course(
            caption=f"Failures of {label}{where}. It fails at the top line, and passes at the right.",
            budget=rule.trials,
            path=sampled(trials, failures[worst].__getitem__),
            limits=[[(0, len(passes_at)), (rule.trials, len(passes_at))], passes],
            target=(trials + away, failures[worst][-1]) if away else None,
        )

    def fill(self, results: Results) -> Results:
        lines = [self._line(policy, each) for policy in self.counts.policies for each in self.schedule.kept]
        return replace(results, acceptance=lines)

    def _line(self, policy: int, scenario: int) -> Acceptance:
        rule, tally = self.rules[policy][scenario], self.counts.by_scenario[policy][scenario]
        return Acceptance(
            policy=self.counts.names[policy],
            scenario=self.schedule.scenarios[scenario].label,
            successes=tally.successes,
            trials=tally.trials,
            voids=tally.voids,
            planned=rule.trials,
            needed=rule.needed,
            lower_bound=rule.lower_bound(tally.successes, tally.trials),
            threshold=rule.rule.threshold,
            confidence=rule.rule.confidence,
            standing=self.standing(policy, scenario),
            early=rule.rule.early,
            passed_at=rule.passed_at,
        )

    def qualifications(self, results: Results, with_voids_as_failures: Self) -> Iterator[Qualification]:
        for line in results.acceptance:
            qualification = Qualification(
                question=self.kind,
                reason="voids_change_verdict",
                policies=[line.policy],
                scenario=line.scenario,
                voids=[line.voids],
                otherwise=f"With them counted as failures, it would not pass {line.scenario}",
            )
            if line.standing == "conditional":
                yield qualification
            if fell_after_passing(line):
                yield replace(qualification, reason="lead_not_held")

    def verdict(self, results: Results) -> Iterator[Statement]:
        for name in self.counts.names:
            yield acceptance_claim(name, [line for line in results.acceptance if line.policy == name])

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        for line in (line for line in results.acceptance if line.policy == candidate):
            yield Finding(
                question=self.kind,
                subject=line.scenario,
                standing=line.standing,
                passed=line.standing == "pass",
                reason=f"{line.scenario}: {acceptance_claim(candidate, [line])}",
                against=line.standing in ("fail", "cannot_pass", "withheld"),
                but_for_voids=line.standing == "conditional",
            )

    def doubts(self, results: Results) -> Iterator[Doubt]:
        for line in filter(fell_after_passing, results.acceptance):
            text = (
                f"After it had passed {line.scenario}, {line.policy} fell under the threshold: "
                f"{line.successes:,} of {line.trials:,} in all."
            )
            facts = line.scenario, line.successes, line.trials
            yield doubt("later_trials_disagree", text, *facts, policies=[line.policy])

    def sections(self, results: Results) -> list[Section]:
        return [acceptance_section(results, self._common)]

    def summary_to_sign(self, results: Results, candidate: str) -> list[Part]:
        lines = [line for line in results.acceptance if line.policy == candidate]
        rows = [
            (
                line.scenario,
                f"{line.successes:,} of {line.trials:,}",
                f"bar {figures.setting(line.threshold)}",
                standing_entry(line.standing, candidate, results),
            )
            for line in lines
        ]
        confidence = figures.setting(self._common.confidence)
        tally = f"Each bar must be cleared with {confidence} confidence: {scenarios_by_standing(lines)}."
        return [Paragraph(tally), Table((), "lrrl", rows)]

    def method(self) -> tuple[str, str]:
        rule = self._common
        test = (
            "exact sequential test for a success rate above"
            if rule.early
            else "Wilson lower bound of at least"
        )
        own = (
            " that has no threshold of its own" if any(task.threshold for task in self.protocol.tasks) else ""
        )
        return "Pass rule", (
            f"A {rule.sided}-sided {figures.setting(rule.confidence)} {test} "
            f"{figures.setting(rule.threshold)} in every scenario{own}."
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        return forecast_acceptance(self.protocol, [scenario.rule for scenario in self.rules[0]])
