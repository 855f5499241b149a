"""The question of which policy is better: every declared comparison together."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

from cellconsole.session.events import Verdict
from cellconsole.spec.protocol import Protocol
from cellconsole.stats import (
    compact_letters,
)
from cellconsole.study.doubts import Doubt
from cellconsole.study.outcomes import Block
from cellconsole.study.planning.outlook import Forecast, Outlook
from cellconsole.study.questions.base import Announcement, Counts, Departure, PanelPart, Question, Ranking
from cellconsole.study.questions.comparison import wording
from cellconsole.study.questions.comparison.doubts import comparison_doubts, qualified
from cellconsole.study.questions.comparison.forecast import comparison_forecast, comparison_outlook
from cellconsole.study.questions.comparison.masked import announced, shown_pair
from cellconsole.study.questions.comparison.rule import PairedComparison
from cellconsole.study.questions.comparison.sections import comparison_sections
from cellconsole.study.shapes import (
    Finding,
    Qualification,
    Results,
)
from cellconsole.util.document import Section, Statement

_BEATEN = Departure("beaten", "it had been beaten")


class ComparisonQuestion(Question):
    """The study's pairwise comparisons. Only a comparison can name a winner."""

    kind = "comparison"
    can_pass = True
    has_baseline = True

    def __init__(self, counts: Counts) -> None:
        super().__init__(counts)
        self.pairings = [PairedComparison(a, b, counts) for a, b in self.protocol.compared_pairs]

    @staticmethod
    def is_asked(protocol: Protocol) -> bool:
        return bool(protocol.compared_pairs)

    def add(self, block: Block) -> None:
        for each in self.pairings:
            each.add(block)

    def add_harms(self, block: Block) -> None:
        for pairing in self.pairings:
            pairing.add_harms(block)

    def settle(self) -> None:
        for each in self.pairings:
            each.settle()

    def needed(self) -> list[int]:
        """Every unfinished scenario, while any comparison is open.

        Leaving one out would change the question.
        """
        return self.counts.unfinished if any(each.wants_pairs for each in self.pairings) else []

    def needs_policy(self, policy: int) -> bool:
        yardstick = policy == 0 and self.protocol.comparisons == "against_baseline"
        return yardstick and any(each.open for each in self.pairings)

    def dismissed(self) -> Mapping[int, Departure]:
        losers = (pairing.loser for pairing in self.pairings if self.protocol.drop_beaten)
        return {loser: _BEATEN for loser in losers if loser is not None}

    def decision(self) -> Verdict:
        return "difference" if any(pairing.shown_at for pairing in self.pairings) else "no_difference_shown"

    def favours(self, policy: int) -> bool:
        winners = (pairing.any_winner for pairing in self.pairings if policy in (pairing.a, pairing.b))
        return all(winner == policy or (winner is None and not self._must_win) for winner in winners)

    @property
    def _must_win(self) -> bool:
        """Whether a candidate must win to pass. With `no_worse`, it need only not lose on success."""
        return not (self.protocol.no_worse and self.protocol.endpoint == "success")

    def merit(self, policy: int) -> float | None:
        """Of two policies, the one that has won more pairs leads."""
        if len(self.counts.policies) != 2:
            return None
        return self.pairings[0].wins_b if policy else self.pairings[0].wins_a

    def panel(self, ranking: Ranking) -> PanelPart:
        return PanelPart(
            pair=shown_pair(self.counts, self.pairings, ranking),
            comparisons_open=sum(pairing.open for pairing in self.pairings),
        )

    def announcement(self, decision: Verdict, ranking: Ranking | None) -> Announcement:
        return announced(self.pairings, decision, ranking)

    def fill(self, results: Results) -> Results:
        graded = any(policy.severities for policy in results.policies)
        letters = self._letters()
        return replace(
            results,
            comparisons=[each.result(graded) for each in self.pairings],
            policies=[replace(each, letters=letters.get(at, "")) for at, each in enumerate(results.policies)],
        )

    def _letters(self) -> dict[int, str]:
        """Each policy's letters. Sharing one means no difference was shown, so all pairs must be compared."""
        if len(self.counts.policies) < 3 or self.protocol.comparisons != "all_pairs":
            return {}
        decided = [each for each in self.pairings if each.winner is not None]
        net = Counter(each.winner for each in decided)
        net.subtract(each.loser for each in decided)
        ranked = sorted(
            self.counts.policies, key=lambda policy: (-net[policy], -self.counts.totals[policy].rate)
        )
        different = [(ranked.index(each.a), ranked.index(each.b)) for each in decided]
        return dict(zip(ranked, compact_letters(len(ranked), different), strict=True))

    def qualifications(self, results: Results, with_voids_as_failures: Self) -> Iterator[Qualification]:
        for comparison, twin in zip(results.comparisons, with_voids_as_failures.pairings, strict=True):
            yield from qualified(
                comparison, None if twin.any_winner is None else self.counts.names[twin.any_winner]
            )

    def verdict(self, results: Results) -> Iterator[Statement]:
        return wording.comparisons_verdict(results)

    def findings(self, results: Results, candidate: str) -> Iterator[Finding]:
        for comparison in (found for found in results.comparisons if candidate in (found.a, found.b)):
            winner, reason = comparison.any_winner, str(wording.comparison_claim(comparison, results))
            standing = "won" if winner == candidate else "lost" if winner else "no_difference_shown"
            yield Finding(
                question=self.kind,
                subject=(
                    f"{results.endpoint} against "
                    f"{comparison.a if comparison.b == candidate else comparison.b}"
                ),
                standing=standing,
                passed=standing == "won" or not (winner or self._must_win),
                reason=reason
                if winner == comparison.winner
                else f"{winner} won in the extension. Within the planned budget: {reason}",
                against=standing == "lost",
            )

    def doubts(self, results: Results) -> Iterator[Doubt]:
        return comparison_doubts(results, self.protocol.safety.allow)

    def sections(self, results: Results) -> list[Section]:
        return comparison_sections(results)

    def method(self) -> tuple[str, str]:
        protocol, rule = self.protocol, "Exact McNemar test, once, on all pairs"
        if protocol.stopping_rule == "sequential":
            rule = "Exact sequential McNemar test, with a look after each round"
            rule += " and a stop for futility" if protocol.futility else ""
        return "Stop rule", (
            f"{rule}. Endpoint: {protocol.endpoint_name}. "
            f"Two-sided alpha {protocol.alpha:g} over all comparisons. "
            "Each block ran its policies in secret random order."
        )

    def forecast(self, minutes_per_trial: float) -> Forecast:
        return comparison_forecast(self.protocol, minutes_per_trial)

    def outlook(self) -> Outlook:
        return comparison_outlook(self.protocol, either_order=False)
