"""Whether each policy clears a bar in each scenario."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod
from typing import Literal, Self

from cellconsole.session.status import Gauge
from cellconsole.spec.protocol import PassRule, Protocol
from cellconsole.stats import (
    AcceptanceDecision,
    SequentialAcceptance,
    acceptance_forecast,
    successes_needed,
    wilson,
)
from cellconsole.study.outcomes import Block, Trial
from cellconsole.study.questions.base import Counts, Outlook, Question
from cellconsole.study.shapes import Acceptance, Finding, Qualification, Results
from cellconsole.study.tally import Tally
from cellconsole.study.wording import verdicts

# `conditional` passes only if its voids are not counted as failures. `incomplete` ended short of the count.
# `withheld` has the successes, under a safety limit that was reached.
AcceptanceStanding = Literal["open", "pass", "conditional", "withheld", "fail", "cannot_pass", "incomplete"]


class AcceptanceRule:
    """A Wilson bound at the full count. Only "can no longer pass" may come early."""

    def __init__(self, rule: PassRule, trials: int) -> None:
        self.rule, self.trials = rule, trials
        self.needed = successes_needed(trials, rule.threshold, rule.confidence, rule.sided)
        self.passed_at: int | None = None

    def add(self, trial: Trial) -> None:
        """It goes by the tally alone."""

    def lower_bound(self, successes: int, trials: int) -> float:
        return wilson(successes, trials, self.rule.confidence, self.rule.sided).low

    def away(self, tally: Tally) -> int:
        """The fewest further trials that could give a pass."""
        return self.trials - tally.trials

    def standing(self, tally: Tally) -> AcceptanceStanding:
        if tally.trials == 0:
            return "open"
        remaining = self.trials - tally.trials
        if self.needed is None or tally.successes + remaining < self.needed:
            return "cannot_pass" if remaining else "fail"
        if remaining:
            return "open"
        robust = self.lower_bound(tally.successes, tally.trials + tally.voids) >= self.rule.threshold
        return "pass" if robust else "conditional"


class EarlyAcceptanceRule(AcceptanceRule):
    """The exact sequential test.

    After a void, it goes on until the test that counts voids has decided too.
    """

    def __init__(self, rule: PassRule, trials: int) -> None:
        super().__init__(rule, trials)
        design = trials, rule.threshold, rule.confidence, rule.sided
        self._test, self._harsh = SequentialAcceptance(*design), SequentialAcceptance(*design)
        self.needed = trials + 1 - len(self._test.passes_at) if self._test.passes_at else None

    def add(self, trial: Trial) -> None:
        self._test.update(trial.success)
        for success in (*[False] * trial.voids, trial.success):
            self._harsh.update(success)
        self.passed_at = self._test.stopped_at

    def away(self, tally: Tally) -> int:
        return max(self._test.successes_needed or 0, self._harsh.successes_needed or 0)

    def standing(self, tally: Tally) -> AcceptanceStanding:
        if self._test.decision is AcceptanceDecision.FAIL and tally.trials:
            return "cannot_pass" if tally.trials < self.trials else "fail"
        if self.passed_at is None or self._harsh.decision is AcceptanceDecision.CONTINUE:
            return "open"
        return "pass" if self._harsh.decision is AcceptanceDecision.PASS else "conditional"


class AcceptanceQuestion(Question):
    kind = "acceptance"

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        common = self.protocol.pass_rule
        assert common
        kind = EarlyAcceptanceRule if common.early else AcceptanceRule
        own = [
            common.model_copy(update={"threshold": each.task.threshold or common.threshold})
            for each in self.schedule.scenarios
        ]
        self.rules = [[kind(rule, self.schedule.depth) for rule in own] for _ in counts.policies]
        self._standings: list[list[AcceptanceStanding]] = [["open" for _ in own] for _ in counts.policies]

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return protocol.pass_rule is not None

    def add(self, block: Block) -> None:
        for policy, trial in block.trials.items():
            rule = self.rules[policy][block.scenario]
            rule.add(trial)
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
        if standing in ("pass", "conditional") and (left == "unsafe" or self.counts.halted):
            return "withheld"
        ended = (
            left
            or self.counts.blocks_in[scenario] == self.schedule.depth
            or scenario not in self.schedule.kept
        )
        return "incomplete" if standing == "open" and ended else standing

    def standings(self, policy: int) -> Counter[str]:
        return Counter(self.standing(policy, each) for each in self.schedule.kept)

    def gauges(self, labels: Mapping[int, str], *, named: bool) -> list[Gauge]:
        gauges = []
        for policy, label in labels.items():
            tallies, standings = self.counts.by_scenario[policy], self.standings(policy)
            owed = [each for each in self.schedule.kept if self.standing(policy, each) == "open"]
            if owed and not (standings["fail"] or standings["cannot_pass"]):
                away = sum(self.rules[policy][each].away(tallies[each]) for each in owed)
                done = self.counts.totals[policy].trials
                gauges.append(Gauge(label=f"Pass, {label}", done=done, away=away, unit="trial"))
        return gauges if named else sorted(gauges, key=lambda each: (each["label"], each["away"]))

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

    def qualifications(self, results: Results, harsh: Self) -> Iterator[Qualification]:
        for line in results.acceptance:
            doubt = Qualification(
                question=self.kind,
                reason="voids_change_verdict",
                policies=[line.policy],
                scenario=line.scenario,
                voids=[line.voids],
            )
            if line.standing == "conditional":
                yield doubt
            if verdicts.fell_after_passing(line):
                yield replace(doubt, reason="lead_not_held")

    def verdict(self, results: Results) -> Iterator[str]:
        for name in self.counts.names:
            yield _finding(name, [line for line in results.acceptance if line.policy == name])

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        for line in (line for line in results.acceptance if line.policy == candidate):
            yield Finding(
                question=self.kind,
                subject=line.scenario,
                standing=line.standing,
                passed=line.standing == "pass",
                reason=f"{line.scenario}: {_finding(candidate, [line])}",
            )

    def outlooks(self) -> Iterator[Outlook]:
        rules, declared = [each.rule for each in self.rules[0]], self.protocol.planning.rates
        true = max(declared) if declared else round(1 - (1 - max(rule.threshold for rule in rules)) / 4, 4)
        found = {
            rule: acceptance_forecast(
                true, self.schedule.depth, rule.threshold, rule.confidence, rule.sided, early=rule.early
            )
            for rule in set(rules)
        }
        yield Outlook(
            question="accepted",
            assuming=f"{true * 100:g}%",
            chance=prod(found[rule].passes for rule in rules),
            mean_blocks=sum(found[rule].mean_used for rule in rules),
        )


def _finding(name: str, lines: list[Acceptance]) -> str:
    standings, confidence = Counter(line.standing for line in lines), f"{lines[0].confidence * 100:g}%"
    bar = " or ".join(f"{each * 100:g}%" for each in sorted({line.threshold for line in lines}))
    rule = f"a {confidence} lower bound of at least {bar}"
    if lines[0].early:
        rule = f"a success rate above {bar}, by the exact sequential test at {confidence}"
    if standings["fail"] or standings["cannot_pass"]:
        finding = "does not pass"
    elif standings["open"] or standings["incomplete"]:
        finding = "has not passed"
    elif standings["withheld"]:
        finding = "reached the success count, but under a safety limit that was reached it has not passed"
    else:
        finding = "passes only conditionally" if standings["conditional"] else "passes"
    detail = verdicts.acceptance_line(lines[0])
    if len(lines) > 1:
        detail = f"of {len(lines)} scenarios, " + ", ".join(
            f"{n} {verdicts.STANDINGS[s]}" for s, n in standings.items()
        )
    fell = ", but its later trials fell under the threshold" * any(map(verdicts.fell_after_passing, lines))
    text = f"{name} {finding} acceptance ({rule}){fell}: {detail}."
    if standings["conditional"]:
        text += " A conditional pass would fail if its voids and rerun failures counted against it."
    return text
